"""A sample shop that suffers a bad deploy, and a throwaway installation that watches it."""
