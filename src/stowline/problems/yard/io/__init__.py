"""Reading a terminal's exports, and writing logs and moves."""
