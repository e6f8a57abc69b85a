"""The compiled code of dispatching."""
