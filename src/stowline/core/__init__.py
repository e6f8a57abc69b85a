"""What every problem shares: protocols, errors, files, tables and kernel compilation."""
