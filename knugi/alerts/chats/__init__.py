"""An alert in the form that each chat service takes."""
