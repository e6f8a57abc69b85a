"""The readers and writers of dispatching."""
