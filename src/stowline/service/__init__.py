"""Decisions over HTTP. Only a live yard keeps state, and that is on disk."""
