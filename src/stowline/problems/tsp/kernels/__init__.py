"""The compiled code of the TSP's environments."""
