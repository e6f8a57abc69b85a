"""Order batching and picker routing in a warehouse of parallel aisles."""
