"""Reading bays and yards, and writing them and their plans."""
