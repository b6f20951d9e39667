"""What a visitor from search and Googlebot get, and the signs of an intruder."""
