"""Write docs/api.md from the signatures and docstrings of Stowline's public names.

The source is read as text, so the page is the same under every version of Python.
"""

import ast
import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "api.md"
WIDTH = 96
INTRODUCTION = """\
# API reference

Every name on this page is imported from `stowline`. [Commands and Python](usage.md) shows them in
use. The page is generated from the docstrings, so change those and run `make api`."""
# A name belongs to the first section that has a prefix of its module.
SECTIONS = {
    "Solving, training and evaluating": ("api.",),
    "Results and policies": ("core.results", "policy."),
    "The live yard": ("problems.yard.",),
    "Dispatch waves": ("problems.dispatch.",),
    "Fleets of robots": ("problems.fleet.",),
    "Vehicle routing and tours": ("routing.", "problems.vrp."),
    "Other problems": ("problems.",),
    "Errors": ("core.errors",),
    "Your own rules and problems": ("",),
}
# This matches a part of a docstring such as "Args:", with the indented lines beneath it.
PART = re.compile(r"^([A-Z]\w+):\n((?: {4}.*\n?)+)", re.MULTILINE)

Definition = ast.FunctionDef | ast.ClassDef


def parse(module: str) -> ast.Module:
    """Return the syntax tree of a module of the package."""
    path = ROOT / "src" / "stowline" / f"{module.replace('.', '/')}.py"
    return ast.parse(path.read_text(encoding="utf-8"))


def public_names() -> dict[str, list[str]]:
    """Return the names that the package exports, by their module."""
    for node in parse("__init__").body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_NAMES_BY_MODULE":
            return ast.literal_eval(node.value)
    raise LookupError("stowline/__init__.py has no _NAMES_BY_MODULE")


def definition(module: str, name: str) -> Definition:
    """Return the last definition of a name, which comes after any overloads."""
    return [node for node in parse(module).body if getattr(node, "name", None) == name][-1]


def parameters(function: ast.FunctionDef) -> list[str]:
    """Return a function's parameters as its source has them, without `self` or `cls`."""
    arguments = function.args
    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    texts = list(map(parameter, positional, defaults))
    if arguments.vararg:
        texts.append("*" + ast.unparse(arguments.vararg))
    elif arguments.kwonlyargs:
        texts.append("*")
    texts += map(parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        texts.append("**" + ast.unparse(arguments.kwarg))
    return [text for text in texts if text not in ("self", "cls")]


def parameter(argument: ast.arg, default: ast.expr | None) -> str:
    """Return one parameter with its type and its default."""
    return ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")


def signature(name: str, function: ast.FunctionDef) -> str:
    """Return how a function is called, with a line for each parameter if one line is too short."""
    is_constructor = function.name == "__init__"
    result = "" if is_constructor else f" -> {ast.unparse(function.returns)}"
    if any(ast.unparse(node).endswith("property") for node in function.decorator_list):
        return f"{name}: {ast.unparse(function.returns)}"
    texts = parameters(function)
    line = f"{name}({', '.join(texts)}){result}"
    if len(line) <= WIDTH:
        return line
    return "\n".join([f"{name}(", *(f"    {text}," for text in texts), f"){result}"])


def declaration(node: ast.ClassDef) -> str:
    """Return a class's constructor, or else its public bases and its fields."""
    for member in node.body:
        if getattr(member, "name", None) == "__init__":
            return signature(node.name, member)
    exported = {name for names in public_names().values() for name in names}
    bases = [name for name in map(ast.unparse, node.bases) if name in exported]
    head = f"class {node.name}({', '.join(bases)})" if bases else f"class {node.name}"
    fields = [ast.unparse(member) for member in node.body if isinstance(member, ast.AnnAssign)]
    return "\n    ".join([head, *(field for field in fields if not field.startswith("_"))])


def as_list(part: re.Match) -> str:
    """Return a part of a docstring as a list of its entries, or as a paragraph if it has none."""
    title = "Arguments" if part[1] == "Args" else part[1]
    text = textwrap.dedent(part[2])
    text = re.sub(r"^([\w*, ]+?): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return f"{title}:\n\n{text}"


def describe(name: str, node: Definition, level: int) -> list[str]:
    """Return the paragraphs on a function, or on a class and its public methods."""
    is_class = isinstance(node, ast.ClassDef)
    code = declaration(node) if is_class else signature(node.name, node)
    paragraphs = [f"{'#' * level} `{name}`", f"```text\n{code}\n```"]
    paragraphs.append(PART.sub(as_list, ast.get_docstring(node)).strip())
    for member in node.body if is_class else []:
        if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
            paragraphs += describe(f"{name}.{member.name}", member, level + 1)
    return paragraphs


def page() -> str:
    """Return the text of the whole page."""
    sections: dict[str, list[tuple[str, str]]] = {title: [] for title in SECTIONS}
    for module, names in public_names().items():
        title = next(title for title in SECTIONS if module.startswith(SECTIONS[title]))
        sections[title] += [(name, module) for name in names]
    paragraphs = [INTRODUCTION]
    for title, entries in sections.items():
        entries.sort()
        paragraphs.append(f"## {title}")
        paragraphs.append(", ".join(f"[`{name}`](#{name.lower()})" for name, _ in entries))
        for name, module in entries:
            paragraphs += describe(name, definition(module, name), level=3)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
