"""The restricted container relocation problem: empty a bay in a known order."""
