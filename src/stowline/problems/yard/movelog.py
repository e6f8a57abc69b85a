"""A move log, one row a move, as terminal operating systems export it."""

from collections.abc import Callable

import numpy as np

from stowline.core.errors import InputError
from stowline.core.tables import Table
from stowline.core.times import TimeReader
from stowline.problems.yard import columns
from stowline.problems.yard.instance import Move, Visits

KINDS = {
    "place": "in arrival arrive receive receival recv discharge dsch gatein railin rdsc",
    "retrieve": "out departure depart deliver delivery dlvr load gateout railout rlod",
    "relocate": "relocation rehandle reshuffle restack shift shuffle yardshift shft",
    "housekeeping": "remarshal premarshal yard yardmove hk",
}


def read(
    table: Table, times: TimeReader, mapping: str | None
) -> tuple[Visits, list[int], list[Move]]:
    """The visits, the row that each begins on, and the moves in time order.

    A visit's attributes are those of its first move: later rows may know more than was known then.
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
    moves = []
    for at in _in_order(time):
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
        moves.append(Move(float(time[at]), inside[name], kind, slots[at]))
        if kind == "retrieve":
            departures[inside.pop(name)], gone[name] = time[at], line
    visits = rows.where(np.array(firsts))
    late = np.array([kinds[at] != "place" for at in firsts])
    visits = visits._replace(
        arrival=np.where(late, np.nan, visits.arrival),
        departure=np.array(departures),
        planned=np.where(late, np.nan, visits.planned),
        call=np.where(late, "", visits.call),
    )
    return visits, firsts, moves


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
