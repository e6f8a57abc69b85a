"""Tables of stops, for every problem that routes vehicles."""
