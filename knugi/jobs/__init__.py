"""Named jobs: when they fire, and their kinds."""
