"""Reading Search Console through its API, with a service account's key."""
