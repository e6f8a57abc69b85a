"""Dispatching: which of the orders that have arrived leave with this wave, and which wait."""
