"""How each product stands, for the dashboard and the overviews."""
