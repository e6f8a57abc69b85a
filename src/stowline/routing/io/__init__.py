"""Reading locations, distances and tours."""
