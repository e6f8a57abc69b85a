"""The parts of the routing checker, whose front is `stowline.routing.vehicles.check`.

They are plain Python, and share no code with the kernels.

- `nodes` numbers a model's stops and depots, and looks up their roads.
- `timing` finds the shortest schedule that keeps windows and breaks.
- `route` works out one route's legs, loads, times and cost, and `constraints` judges it.
- `steps` turns a route into its timetable.
"""
