"""Building HTML in which all text is escaped unless it came from here."""

from collections.abc import Iterable, Sequence
from html import escape


class Markup(str):
    """Text that is already HTML."""


def join(parts: Iterable[object]) -> Markup:
    """Return the parts one after another, with all that is not markup escaped."""
    return Markup("".join(p if isinstance(p, Markup) else escape(str(p)) for p in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """Return an element. In an attribute's name, `class_` is class and `aria_label` aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def table(headings: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> Markup:
    """Return a table that scrolls sideways if it is too wide, or a sentence if it has no rows."""
    if not rows:
        return tag("p", if_empty, class_="note")
    head = tag("tr", *(tag("th", heading, scope="col") for heading in headings))
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="table")
