"""The compiled parts of planning the moves of robots."""
