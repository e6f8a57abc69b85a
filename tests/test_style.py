"""Limits that keep the source easy to read."""

import ast
from pathlib import Path

import stowline

ROOT = Path(stowline.__file__).parent
TREES = {path.relative_to(ROOT): ast.parse(path.read_text()) for path in ROOT.rglob("*.py")}
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


def nodes(node_type):
    for path, tree in TREES.items():
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, node_type))


def test_an_assignment_gives_one_value():
    packed = [
        f"{path}:{node.lineno}"
        for path, node in nodes(ast.Assign)
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
    ]
    # A swap is clearest in one statement.
    assert len(packed) <= 10, packed


def test_no_variable_is_called_it_or_at():
    names = [(path, node.id) for path, node in nodes(ast.Name)]
    names += [(path, node.arg) for path, node in nodes(ast.arg)]
    assert not [(path, name) for path, name in names if name in ("it", "at")]


def test_few_functions_take_eight_or_more_arguments():
    long = [
        f"{path}:{node.name}"
        for path, node in nodes(FUNCTIONS)
        if len(node.args.posonlyargs + node.args.args + node.args.kwonlyargs) >= 8
    ]
    assert len(long) <= 10, long


def test_no_function_has_a_body_of_over_forty_lines():
    def body_lines(function):
        first = function.body[-1]
        if len(function.body) > 1:
            first = function.body[1 if ast.get_docstring(function) else 0]
        return function.end_lineno - first.lineno + 1

    assert not [f"{path}:{node.name}" for path, node in nodes(FUNCTIONS) if body_lines(node) > 40]


def test_every_public_name_has_a_docstring():
    missing = []
    for path, tree in TREES.items():
        public = [node for node in tree.body if not getattr(node, "name", "_").startswith("_")]
        members = [
            member for node in public if isinstance(node, ast.ClassDef) for member in node.body
        ]
        public += [node for node in members if not getattr(node, "name", "_").startswith("_")]
        missing += [f"{path}:{node.name}" for node in public if not ast.get_docstring(node)]
    assert not missing
