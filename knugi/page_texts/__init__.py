"""The history of each page's text, and a page's HTML from before and after each cause."""
