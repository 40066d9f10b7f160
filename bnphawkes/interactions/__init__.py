"""Communities in streams of who contacts whom."""
