"""Users, their groups and their products."""
