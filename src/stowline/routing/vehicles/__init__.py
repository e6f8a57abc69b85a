"""Routes for a fleet of vehicles from one depot, with capacities, time windows and shifts.

The modules build on each other in this order.

- `problem_data` is the instance as the kernels see it, and `model` makes it from plain arrays.
- `solution` holds the routes, `schedule` times them, and `insertion` finds a client's best place.
- `savings` and `construction` build a first solution.
- `search` improves it by ruin and recreate. Its docstring explains the algorithm, whose parts are
  in `search_state`, `ruin` and `recreate`.
- `local_search` offers that search to annealing and steering, which are in `stowline.solving`.
"""
