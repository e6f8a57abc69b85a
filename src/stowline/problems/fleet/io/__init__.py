"""Reading floors, robots and tasks, and writing runs."""
