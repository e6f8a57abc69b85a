"""VROOM's JSON, as input and as output."""
