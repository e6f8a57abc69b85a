"""Forecasts of a container's dwell from what is known of it on arrival."""
