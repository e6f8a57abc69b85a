"""Vehicle routing from one depot. Its search and heuristics are in `stowline.routing.vehicles`."""
