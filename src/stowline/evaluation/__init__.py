"""Comparisons between methods, their statistics, and the HTML report."""
