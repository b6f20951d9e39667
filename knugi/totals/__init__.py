"""Daily totals: how each product stood on each day, kept for longer than its results."""
