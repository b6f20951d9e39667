"""What screens and exports ask about many rows at once."""
