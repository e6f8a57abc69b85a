"""The page's pictures of blocks, in which each stack is a square that shows its height."""

import functools
import itertools
import math
from collections.abc import Sequence
from urllib.parse import urlencode

from stowline.problems.yard.live.reports import BlockOccupancy
from stowline.service.live.markup import Markup, join, tag

MAX_STACKS = 6000  # A page draws about this many, whatever the size of the yard.
MAX_ROWS = 40
SHADES = 5


def draw(blocks: Sequence[BlockOccupancy]) -> Markup:
    """Return a card for each block. Once the page has enough stacks, cards have no picture."""
    cards = []
    stacks_left = MAX_STACKS
    for block in blocks:
        rows = min(block.rows, MAX_ROWS)
        bays = min(len(block.bays), stacks_left // rows)
        stacks_left -= bays * rows
        parts = [_heading(block), _picture(block, bays, rows)]
        if bays < len(block.bays) or rows < block.rows:
            parts.append(_omission(block, bays, is_alone=len(blocks) == 1))
        cards.append(tag("article", *parts))
    return tag("div", *cards, class_="blocks")


def legend() -> Markup:
    """Return the key to the pictures."""
    keys = {"h0": "empty", f"h{SHADES}": "full", "over": "too high"}
    keys |= {"h0 reserved": "reserved", "h0 closed": "closed"}
    items = [tag("span", tag("i", class_=style), text) for style, text in keys.items()]
    explanation = tag("span", "Bays run across and rows down. A number is a stack's height.")
    return tag("p", explanation, *items, class_="legend")


def _heading(block: BlockOccupancy) -> Markup:
    share = block.used / block.slots
    facts = f"{share:.0%} full, {block.containers:,} containers, {block.slots:,} slots"
    bar = tag("progress", value=block.used, max=block.slots, aria_label="Share of slots in use")
    return tag("header", tag("h3", "Block ", block.name), tag("span", facts, class_="note"), bar)


def _omission(block: BlockOccupancy, bays: int, is_alone: bool) -> Markup:
    text = "The picture shows only the first bays and rows. " if bays else ""
    if is_alone:
        return tag("p", text, class_="note")
    link = tag("a", "Show this block", href="?" + urlencode({"block": block.name}))
    return tag("p", text, link, class_="note")


def _picture(block: BlockOccupancy, bays: int, rows: int) -> Markup:
    """Return a column for each bay or pair of bays. The columns wrap to fit the screen."""
    heights = dict(zip(block.bays[:bays], block.heights, strict=False))
    marks = dict.fromkeys(map(tuple, block.closed), " closed")
    marks |= dict.fromkeys(map(tuple, block.reserved), " reserved")

    def column(numbers: list[int]) -> Markup:
        sides = numbers[::2]
        squares = [tag("b", bay) for bay in sides]
        for row in range(1, rows + 1):
            stacks = {bay: (heights[bay][row - 1], marks.get((bay, row), "")) for bay in numbers}
            squares += _squares(stacks, block.tiers)
        return tag("div", *squares, class_="pair" if len(numbers) > 1 else "bay")

    # Bays 1, 2 and 3 of a paired block share their ground, as do 5, 6 and 7.
    groups = itertools.groupby(heights, lambda bay: bay // 4 if block.paired_bays else bay)
    columns = [column(list(numbers)) for _, numbers in groups]
    return tag("div", *columns, class_="picture") if columns else join([])


def _squares(stacks: dict[int, tuple[int, str]], tiers: int) -> list[Markup]:
    """Return one row of a column. A pair shows its long stack if that is in use or marked."""
    first, *others = stacks.values()
    if not others:
        return [_square(*first, tiers)]
    (long_height, long_mark), *second = others
    short_stacks = [first, *second]
    has_short = any(height for height, _ in short_stacks)
    if long_height or (long_mark and not has_short):
        return [_square(long_height, f"{long_mark} long", tiers)]
    return [_square(*stack, tiers) for stack in short_stacks]


@functools.lru_cache(1024)
def _square(height: int, mark: str, tiers: int) -> Markup:
    shade = "over" if height > tiers else f"h{math.ceil(SHADES * height / tiers)}"
    return tag("i", height or "", class_=shade + mark)
