"""The yard environment.

Observation: (12, features): the stacks that the rules put forward for the container in hand, which
has just arrived or stands in the way. Only legal stacks are ever put forward.
Actions: which of them to use.
Reward: -1 for a placement that, in hindsight, blocks a container beneath it. That is exactly one
relocation later, charged to the decision that caused it. Weighted crane time is charged too.
Ending: terminated at the log's end, or with a penalty when no slot is legal. A training episode
begins at a random moment, on a stock that the risk rule has stacked, and is cut off after a while.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from stowline.core.env import Env
from stowline.core.rng import stream
from stowline.io.dates import stamp
from stowline.problems.yard import simulator
from stowline.problems.yard.candidates import SPACE
from stowline.problems.yard.events import RETRIEVAL, Pool, pool_of
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.rules import FIELDS, RULE_NAMES
from stowline.problems.yard.stepper import (
    BEGIN,
    COUNTERS,
    CURSOR,
    END,
    MOVES,
    RESTART,
    ZONE,
    Scratch,
    Yards,
    step,
)
from stowline.problems.yard.stock import FACTS, NONE, TIERS
from stowline.problems.yard.survey import blank_survey

EPISODE_EVENTS = 8000
TERMINALS = 48  # simulated ones to train on, at the most
CHUNK = 50_000  # moves turned into Python objects at a time


class YardEnv(Env):
    pool: Pool
    state: Yards

    def __init__(self, settings: YardSettings, size: int, seed: int, logs: Sequence[Log] = ()):
        # Fitting a terminal's beliefs takes too long to repeat at every reset.
        logs = logs or simulator.varied(settings, min(size, TERMINALS), stream(seed, "terminals"))
        super().__init__(SPACE.with_own(settings.own), size, seed, len(logs))
        self.pool = events, site, _ = pool_of(logs, settings)
        self.rule = RULE_NAMES.index(settings.rule) if settings.rule else NONE
        self.rows, self.tiers = np.arange(size), int(site.blocks[..., TIERS].max())
        stacks, actions = site.closed.shape[1], len(self.space.actions)
        desks = self.open_desks("yard", settings.own, FIELDS, stacks)
        self.rule = int(desks[0]) if settings.alone else self.rule
        self.state = Yards(
            facts=np.zeros((size, stacks, self.tiers, FACTS), np.float32),
            height=np.zeros((size, stacks), np.int64),
            cranes=np.zeros((size, site.blocks.shape[1], 2), np.int64),
            stack_of=np.zeros((size, events.leaves.shape[1]), np.int32),
            counters=np.zeros((size, COUNTERS), np.int64),
            spent=np.zeros(size),
            offers=np.zeros((size, actions), np.int64),
            chances=np.zeros((size, actions)),
            shared_stream=np.zeros(size, np.uint64),
        )
        weights = np.array(msgspec.structs.astuple(settings.risk), float)
        picks, scores = np.zeros(actions, np.int64), np.zeros(actions)
        self.scratch = Scratch(
            blank_survey(stacks), picks, scores, weights, desks, np.zeros((size, 0, 4), np.int32)
        )

    def reset(self, rows: np.ndarray, instances: np.ndarray | None = None) -> None:
        """Named instances are replayed whole, and their moves are kept."""
        self.whole = instances is not None
        most = (self.tiers + 1) * self.state.stack_of.shape[1] * self.whole
        if most != self.scratch.record.shape[1]:
            self.scratch = self.scratch._replace(record=np.empty((self.size, most, 4), np.int32))
        super().reset(rows, instances)

    def step(self, actions: np.ndarray) -> None:
        step(*self.pool, self.state, self.buffers, self.scratch, self.rule, self.rows, actions)

    def ledger(self) -> tuple[np.ndarray, np.ndarray]:
        """A placement affects only the blocks that take its kind of container."""
        return self.state.counters[:, CURSOR], self.state.counters[:, ZONE]

    def proposals(self) -> np.ndarray:
        return self.state.offers

    def finished(self) -> np.ndarray:
        """Which episodes reached their end, and no dead end."""
        return self.state.counters[:, CURSOR] == self.state.counters[:, END]

    def moves(self, log: Log, row: int) -> list[dict[str, Any]]:
        events, slot = self.pool.events, self.buffers.instance[row]
        record = self.scratch.record[row, : self.state.counters[row, MOVES]]
        names, stacks = log.visits.container.tolist(), log.layout.stacks()
        moves: list[dict[str, Any]] = []
        last, when = None, ""
        for chunk in np.array_split(record, len(record) // CHUNK + 1):
            times, digs = (
                events.time[slot, chunk[:, 0]],
                events.kind[slot, chunk[:, 0]] == RETRIEVAL,
            )
            for (_, visit, stack, tier), time, dig in zip(
                chunk.tolist(), times.tolist(), digs.tolist(), strict=True
            ):
                if time != last:
                    last, when = time, stamp(time, log.zone)
                move = {"container": names[visit], "kind": "retrieve", "time": when}
                if stack != NONE:
                    move["block"], move["bay"], move["row"] = stacks[stack]
                    move["kind"], move["tier"] = "relocate" if dig else "place", tier
                moves.append(move)
        return moves

    def _begin(self, rows: np.ndarray) -> None:
        state, total = self.state, self.pool.events.total[self.buffers.instance[rows], 0]
        state.height[rows] = state.cranes[rows] = state.counters[rows] = state.shared_stream[
            rows
        ] = 0
        state.stack_of[rows], state.counters[rows, END], state.spent[rows] = NONE, total, 0
        if not self.whole:
            begin = (self.buffers.streams[rows] / 2.0**64 * 0.95 * total).astype(np.int64)
            state.counters[rows, BEGIN] = begin
            state.counters[rows, END] = np.minimum(total, begin + EPISODE_EVENTS)
        restart = np.full(len(rows), RESTART)
        step(*self.pool, state, self.buffers, self.scratch, self.rule, rows, restart)
