"""Reading order lines, and writing pick lists."""
