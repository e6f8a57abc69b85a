"""Shortest paths on a grid: the test bench of the learner."""
