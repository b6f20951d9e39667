"""Redirect maps: reading one, checking its rows on the site, and watching the one that a product keeps."""
