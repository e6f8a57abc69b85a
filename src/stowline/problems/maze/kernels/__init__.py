"""The compiled code of the maze."""
