"""Decisions over HTTP. It keeps no state, so a restart loses nothing."""
