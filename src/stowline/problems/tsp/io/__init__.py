"""Reading and writing the TSP's files."""
