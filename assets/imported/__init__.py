"""Bodies and clothes from the user's own files."""
