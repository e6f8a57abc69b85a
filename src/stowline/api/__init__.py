"""The Python API. Each function mirrors the command of its name."""
