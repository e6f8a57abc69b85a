"""The layers of the package, and what each may know of the others.

No interface may name a problem. `adapters/test_registration.py` shows the other half: a newly
registered problem works through each of them.
"""

import ast
from pathlib import Path

import pytest

import stowline
from stowline import problems

ROOT = Path(stowline.__file__).parent
FRONT_DOORS = ["cli", "service", "gym", "api"]
LAYERS = [
    *FRONT_DOORS,
    "thesis",
    "adapters",
    "evaluation",
    "training",
    "problems",
    "routing",
    "solving",
    "policy",
    "io",
    "jit",
    "core",
]


def modules(layer):
    single = ROOT / f"{layer}.py"
    return [single] if single.exists() else sorted((ROOT / layer).rglob("*.py"))


def imports(path):
    """Yield the parts of each dotted name that a module imports."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def imported_problems(path):
    names = (name[2:3] for name in imports(path) if name[:2] == ["stowline", "problems"])
    return {name for names in names for name in names if name in problems.REGISTRY}


def quoted_problems(path):
    """Return the problems that a module names in a string, alone or as a segment of a route."""
    segments = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            segments.update(node.value.split("/"))
    return segments & set(problems.REGISTRY)


def test_every_package_has_a_layer():
    names = {path.stem for path in ROOT.iterdir() if not path.name.startswith(("_", "py."))}
    assert names == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_downward(layer):
    allowed = LAYERS[LAYERS.index(layer) :]
    for path in modules(layer):
        for name in imports(path):
            assert name[0] != "stowline" or name[1] in allowed, (path, name)


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer != "training"])
def test_only_training_imports_torch(layer):
    for path in modules(layer):
        assert not any(name[0] == "torch" for name in imports(path)), path


@pytest.mark.parametrize("problem", problems.REGISTRY)
def test_no_problem_imports_another(problem):
    for path in modules(f"problems/{problem}"):
        assert imported_problems(path) <= {problem}, path


@pytest.mark.parametrize("layer", [*FRONT_DOORS, "adapters", "evaluation", "training"])
def test_no_interface_names_a_problem_so_registering_one_is_enough(layer):
    for path in modules(layer):
        # The route that ranks slots and those of the live yard are the yard's own.
        is_yards_own = ROOT / "service" / "live" in path.parents or path.match("service/slots.py")
        allowed = {"yard"} if is_yards_own else set()
        if path.match("service/waves.py"):  # This route is dispatching's own.
            allowed = {"dispatch", "fleet"}  # The second is its name for a table of vehicles.
        assert imported_problems(path) | quoted_problems(path) <= allowed, path


def test_checkers_share_no_code_with_kernels():
    yard_modules = {"ground", "occupancy", "steps", "bookings"}
    yard_parts = [ROOT / "problems" / "yard" / f"{name}.py" for name in yard_modules]
    checkers = [*ROOT.glob("problems/*/check.py"), ROOT / "routing" / "check.py", *yard_parts]
    allowed = {"errors", "dates", "cities", "instance", "layout", "imo", "pools", "check"}
    allowed |= yard_modules
    vehicles = ROOT / "routing" / "vehicles"
    checkers += [vehicles / "check.py", vehicles / "ranking.py", *vehicles.glob("checking/*.py")]
    allowed |= {"results", "reasons", "timetable", *(path.stem for path in checkers)}
    for path in checkers:
        for name in imports(path):
            # The name ends in a module, or in something that was imported from one.
            is_model = name[1:4] == ["routing", "vehicles", "model"]
            assert name[0] != "stowline" or is_model or allowed & set(name[-2:]), path
