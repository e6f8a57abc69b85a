"""Live use: deciding one wave from the orders that are open now."""
