"""The files that vehicle routing reads and writes."""
