"""The travelling salesman, built one city at a time by a choice among rules."""
