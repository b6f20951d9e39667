"""Storing links, checking their targets, and reviewing the links of a whole site."""
