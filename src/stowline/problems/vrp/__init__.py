"""Vehicle routing from one depot. It measures distances as the TSP does."""
