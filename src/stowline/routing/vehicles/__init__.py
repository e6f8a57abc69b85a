"""Routes for a fleet of vehicles: the model, its checker, and the one search that solves it.

The model and what works on it in plain Python:

- `model` states an instance, and `validation` refuses one that makes no sense.
- `check` judges a solution with the help of `checking`, and gives its `timetable`. `reasons` says
  why a job is left out.
- `replanning` turns a day that has begun into a model of its rest, and `merging` turns crowds of
  clients into single ones.

The kernels, which build on each other in this order:

- `problem_data` is the instance as they see it. `encoding` makes it from `legs`, `client_data`,
  `fleet_data` and `neighbours`.
- `solution` holds the routes, and `editing` changes them.
- `schedule`, `breaks`, `trips` and `chains` say whether a route is feasible, and `costs` prices it.
- `insertion`, `pairs` and `reloads` find a job's best place in one route.
- `savings` and `construction` build routes by simple rules.
- `search` improves a solution by ruin and recreate. Its docstring explains the algorithm, whose
  parts are in `search_state`, `move`, `perturbation`, `ruin`, `exchanges`, `recreate`, `placement`
  and `phases`.
- `data_search` runs it a segment at a time, and `local_search` does so for a model. Annealing and
  steering are in `stowline.solving`. `subsets` solves many small parts of one encoded model.
"""
