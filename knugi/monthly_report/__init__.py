"""A product's month as one HTML file, for its owner or an agency's client."""
