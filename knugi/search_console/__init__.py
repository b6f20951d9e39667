"""Search Console: the clicks of each page, and what Google itself says of the site."""
