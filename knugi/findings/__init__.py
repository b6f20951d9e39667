"""Opening, resolving and accepting findings, and the checks that need a whole site."""
