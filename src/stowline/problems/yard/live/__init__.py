"""A yard that follows a running terminal, in memory (`yard`) or on disk (`persistent`)."""
