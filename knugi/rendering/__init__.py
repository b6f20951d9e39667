"""Seeing pages as a browser draws them: which pages need it, the browser, and what it may fetch."""
