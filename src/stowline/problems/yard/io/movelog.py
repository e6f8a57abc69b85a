"""A move log, one row a move, as terminal operating systems export it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.dates import TimeReader
from stowline.io.tables import Table
from stowline.problems.yard.instance import UNKNOWN, Move, Revisions, Visits
from stowline.problems.yard.io import columns

KINDS = {
    "place": "in arrival arrive receive receival recv discharge dsch gatein railin rdsc",
    "retrieve": "out departure depart deliver delivery dlvr load gateout railout rlod",
    "relocate": "relocation rehandle reshuffle restack shift shuffle yardshift shft",
    "housekeeping": "remarshal premarshal yard yardmove hk",
}


class MoveLog(NamedTuple):
    visits: Visits
    firsts: list[int]  # the row that each visit begins on
    visit_of: np.ndarray  # by row
    moves: list[Move]  # in time order
    news: Revisions


def read(table: Table, times: TimeReader, mapping: str | None) -> MoveLog:
    """A visit's attributes are those of its first move: later rows know more than was known then.

    A container that is first seen leaving or moving gets an arrival of NaN.
    """
    time, planned = times.columns(table, "time", "planned_departure")
    columns.require(table, "time", np.isnan(time))
    kinds = columns.meanings(table, columns.texts(table, "kind"), _meaning(mapping))
    rows, slots = columns.visits_of(table, time, time, planned), columns.slots_of(table)
    names, source = rows.container.tolist(), table.sheet.source

    firsts: list[int] = []
    departures: list[float] = []
    inside: dict[str, int] = {}
    gone: dict[str, int] = {}
    moves, order, visit_of = [], _in_order(time), np.zeros(len(time), int)
    for at in order:
        name, kind, line = names[at], kinds[at], table.rows[at].line
        if kind == "place" and name in inside:
            earlier = table.rows[firsts[inside[name]]].line
            raise InputError(
                f"{name} arrives while its visit from line {earlier} goes on", source, line
            )
        if name not in inside:
            if kind != "place" and name in gone:
                raise InputError(f"{name} is moved, but it left on line {gone[name]}", source, line)
            inside[name] = len(firsts)
            firsts.append(at)
            departures.append(np.inf)
        visit_of[at] = inside[name]
        moves.append(Move(float(time[at]), inside[name], kind, slots[at]))
        if kind == "retrieve":
            departures[inside.pop(name)], gone[name] = time[at], line
    visits = rows.where(np.array(firsts))
    late = np.array([kinds[at] != "place" for at in firsts])
    visits = visits._replace(
        arrival=np.where(late, np.nan, visits.arrival),
        departure=np.array(departures),
        planned=np.where(late, np.nan, visits.planned),
        mode=np.where(late, UNKNOWN, visits.mode),
        call=np.where(late, "", visits.call),
        port=np.where(late, "", visits.port),
    )
    return MoveLog(visits, firsts, visit_of, moves, _changed_plans(visits, rows, order, moves))


def _changed_plans(visits: Visits, rows: Visits, order: list[int], moves: list[Move]) -> Revisions:
    """A later row's plan is news from that move on."""
    plans, news = visits.planned.copy(), []
    for at, (time, visit, kind, _) in zip(order, moves, strict=True):
        if (
            kind != "retrieve"
            and np.isfinite(rows.planned[at])
            and rows.planned[at] != plans[visit]
        ):
            plans[visit] = rows.planned[at]
            news.append((visit, time, plans[visit], rows.call[at] or visits.call[visit], False))
    return Revisions(*map(np.array, zip(*news, strict=True)))


def _in_order(time: np.ndarray) -> list[int]:
    """Time order. An export from new to old is turned round, for the sake of its equal times."""
    rows = np.arange(len(time))
    rows = rows[::-1] if (np.diff(time) <= 0).all() and time[0] > time[-1] else rows
    return rows[np.argsort(time[rows], kind="stable")].tolist()


def _meaning(mapping: str | None) -> Callable[[str], str]:
    known = {_key(word): kind for kind, words in KINDS.items() for word in (kind, *words.split())}
    for pair in filter(None, (mapping or "").split(",")):
        kind, _, word = pair.partition("=")
        if kind.strip() not in KINDS or not word:
            raise InputError(
                f"--kinds takes OURS=YOURS pairs, where OURS is one of {', '.join(KINDS)}"
            )
        known[_key(word)] = kind.strip()

    def meaning(text: str) -> str:
        if _key(text) not in known:
            raise InputError(
                f"the kind of move {text!r} is unknown; name it, as in --kinds relocate={text}"
            )
        return known[_key(text)]

    return meaning


def _key(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))
