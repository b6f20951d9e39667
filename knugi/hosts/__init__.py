"""Leases on host names, and fetching politely under them."""
