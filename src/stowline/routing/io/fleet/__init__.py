"""Tables of vehicles, for every problem that routes them."""
