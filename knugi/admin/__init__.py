"""The console's screens: each parses a request, calls one function and shows the result."""
