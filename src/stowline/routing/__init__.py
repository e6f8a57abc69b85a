"""What routing problems share: locations, distances, tours and their searches."""
