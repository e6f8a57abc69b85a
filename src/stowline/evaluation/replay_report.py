"""Lay out a comparison of replays for the terminal, and as one self-contained HTML page.

Both give the verdict first, then the evidence, and the diagnostics last.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from stowline.core.evaluator import Frame
from stowline.evaluation.ablation import ablation_tables
from stowline.evaluation.replay_verdict import (
    RESULT,
    Verdict,
    format_count,
    format_percent,
    write_verdict,
)
from stowline.evaluation.statistics import Estimate, sign_of
from stowline.evaluation.text import OWN_RULE, Table, Text, render

if TYPE_CHECKING:
    from stowline.evaluation.replay import ReplayComparison, Saving

FRAMES = 40  # The report shows this many moments of the policy's replay.
ABOUT_COUNTS = (
    "A replay's figures are means over its runs, which break ties differently. 'crane hours' is "
    "all the work of the cranes in the blocks, with their travel, by the layout's crane times."
)
LEGEND = (
    "This is the cost that training lowers, in which overflows count as relocations too. "
    "The ranges are 95% intervals, from a bootstrap over blocks of days. 'vs policy' is a method's "
    "figure less the policy's on the same days. A range that lies wholly above zero there shows "
    "that the policy did better, even where their own ranges overlap."
)
ABOUT_STRESSES = (
    "The policy and the best rules replayed the same days with less information about departures. "
    "The last two columns are {unit}."
)
ABOUT_BREACHES = (
    "The terminal's recorded moves broke these rules of the layout, which every replay must keep. "
    "Each move counts once, under the first rule that it broke."
)
ABOUT_ABLATION = (
    "The policy chooses among stacks that rules propose. Here it replayed the log once without "
    "each proposer, from the start and for at most 20,000 arrivals. A built-in proposer has a row "
    "only if the change in cost is too large to be chance. A negative change means that the policy "
    "did better without it. 'risk-1' is the risk rule's first choice, 'risk-2' its second, and so "
    "on."
)
ROLE_EXPLANATIONS = {
    "rule": OWN_RULE,
    "member": "This is another way to play the same policy.",
    "recorded": "This is what the terminal really did, as its move log records it.",
    "bound": (
        "This is the best result of the policy and the three best rules when they are told every "
        "true departure. No terminal knows that much, and a better result may be possible."
    ),
}


class Section(NamedTuple):
    """A table with its heading, and with the sentences that explain it."""

    heading: str
    table: Table
    about: str


class Bar(NamedTuple):
    """One method in the page's chart of extra moves."""

    name: str
    role: str
    label: str
    share: float  # This is its length, as a share of the longest bar's.


def describe(comparison: ReplayComparison) -> Text:
    """Return the headline, the tables and the findings, without their layout."""
    verdict = write_verdict(comparison)
    sections = [*_evidence(comparison), *_ablation(comparison)]
    paragraphs = dict(verdict.paragraphs)
    findings = [paragraphs.pop(RESULT), *verdict.warnings, *paragraphs.values()]
    findings += [*_notes(comparison, verdict), *_on_forecasts(comparison)]
    return Text(verdict.headline, [each.table for each in sections], findings, LEGEND)


def printed(comparison: ReplayComparison) -> str:
    """Return the text for a terminal."""
    verdict = write_verdict(comparison)
    items: list[str | Table] = [f"{verdict.headline}."]
    items += [f"  {amount} {unit} ({interval})" for amount, unit, interval in verdict.key_figures]
    labelled = [f"{label}: {text}" for label, text in verdict.paragraphs.items()]
    for paragraph in (*verdict.warnings, *labelled):
        items += ["", paragraph]
    methods, *further = _evidence(comparison)
    items += ["", methods.heading, methods.table, methods.about, ""]
    items += [f"{name}: {line}" for name, line in _explanations(comparison).items()]
    for heading, table, about in [*further, *_ablation(comparison)]:
        items += ["", heading, table, about]
    notes = [*_notes(comparison, verdict), *_on_forecasts(comparison)]
    return render([*items, "", "Notes", *(f"- {note}" for note in notes)])


def html(comparison: ReplayComparison) -> str:
    """Return the report."""
    from stowline.evaluation import figures, report

    frames: Sequence[Frame] = ()
    if comparison.solution:
        frames = comparison.evaluator.frames(comparison.instances[0], comparison.solution, FRAMES)
    verdict = write_verdict(comparison)
    return report.render_page(
        "replay.html",
        title=verdict.headline,
        verdict=verdict,
        job_name=comparison.evaluator.job_name,
        bars=_bars(comparison),
        frames=[(frame.caption, figures.replay_frame(frame.draw)) for frame in frames],
        about_frames=comparison.evaluator.about_frames,
        evidence=_evidence(comparison),
        explanations=_explanations(comparison),
        notes=_notes(comparison, verdict),
        diagnostics=[*_breakdowns(comparison), *_details(comparison), *_ablation(comparison)],
        calibration=comparison.calibration,
        **report.policy_values(comparison.policy),
    )


def _bars(comparison: ReplayComparison) -> list[Bar]:
    """Return each method's extra moves for 100 jobs, with the fewest first."""
    feasible = [method for method in comparison.replays if method.tallies]
    rates = {method.name: 100 * float(method.moves.mean()) for method in feasible}
    longest = max(rates.values()) or 1
    bars = [
        Bar(method.name, method.role, f"{rates[method.name]:.1f}", rates[method.name] / longest)
        for method in feasible
    ]
    return sorted(bars, key=lambda bar: bar.share)


def _explanations(comparison: ReplayComparison) -> dict[str, str]:
    known = comparison.evaluator.explanations
    return {
        method.name: known["policy"]
        if method.role == "policy"
        else known.get(method.name) or ROLE_EXPLANATIONS[method.role]
        for method in comparison.replays
    }


def _notes(comparison: ReplayComparison, verdict: Verdict) -> list[str]:
    failures = [
        f"{method.name} is not feasible: {method.failure}."
        for method in comparison.replays
        if method.failure
    ]
    notes = [note for note in comparison.notes if note not in verdict.warnings]
    return [*failures, *notes, f"The seed is {comparison.seed}."]


def _on_forecasts(comparison: ReplayComparison) -> list[str]:
    return comparison.calibration.findings if comparison.calibration else []


def _evidence(comparison: ReplayComparison) -> list[Section]:
    """Return the tables of methods, followed by those of any stresses and breaches."""
    sections = [
        Section("Every method on the scored days", _counts_table(comparison), ABOUT_COUNTS),
        Section("How sure the differences are", _intervals_table(comparison), LEGEND),
    ]
    stresses = [_stress_row(name, saving) for name, saving in comparison.stresses.items() if saving]
    if stresses:
        table = Table(["with", "the policy's saving", "policy", "best rule"], stresses)
        about = ABOUT_STRESSES.format(unit=comparison.unit)
        sections.append(Section("If less were known", table, about))
    if comparison.breaches:
        rows = [[kind, f"{count:,}"] for kind, count in comparison.breaches.items()]
        table = Table(["what was wrong with the move", "moves"], rows)
        sections.append(Section("Recorded moves that broke the layout", table, ABOUT_BREACHES))
    return sections


def _counts_table(comparison: ReplayComparison) -> Table:
    totals = {method.name: method.totals for method in comparison.replays}
    # The breaches have a table of their own.
    names = dict.fromkeys(name for each in totals.values() for name in each if name != "breaches")
    if not any(each.get("housekeeping moves") for each in totals.values()):
        names.pop("housekeeping moves", None)
    rows = [
        [
            method.name,
            "not feasible" if method.failure else _format_total(method.total_moves),
            *(_format_total(totals[method.name].get(name)) for name in names),
        ]
        for method in comparison.replays
    ]
    return Table(["method", "extra moves", *names], rows)


def _intervals_table(comparison: ReplayComparison) -> Table:
    rows = [
        [method.name, _format_range(method.cost), _format_range(method.versus_policy, signed=True)]
        for method in comparison.methods.values()
        if not method.failure
    ]
    return Table(["method", comparison.unit, "vs policy"], rows)


def _stress_row(name: str, saving: Saving) -> list[str]:
    """Return the two costs under one stress, and the saving as a share of the rule's cost."""
    mean, low, high = saving.saved
    costs = [f"{saving.rule_cost - mean:.3f}", f"{saving.rule_cost:.3f} ({saving.rule})"]
    if low is None or high is None or not saving.rule_cost:
        return [name, "a loss" if sign_of(saving.saved) < 0 else "not shown", *costs]
    share, least, most = (format_percent(value / saving.rule_cost) for value in (mean, low, high))
    amount = {1: share, 0: "not shown", -1: f"a loss, {share}"}[sign_of(saving.saved)]
    return [name, f"{amount} ({least} to {most})", *costs]


def _ablation(comparison: ReplayComparison) -> list[Section]:
    tables = ablation_tables(comparison.ablation)
    return [Section("Which proposals the policy needs", table, ABOUT_ABLATION) for table in tables]


def _breakdowns(comparison: ReplayComparison) -> list[Section]:
    names = [method.name for method in comparison.replays if method.tallies]
    sections = []
    for grouping, groups in comparison.breakdowns().items():
        rows = [
            [label, *(f"{costs[name]:.3f}" if name in costs else "" for name in names)]
            for label, costs in groups.items()
        ]
        about = f"The figures are {comparison.unit}."
        sections.append(Section(f"Results by {grouping}", Table([grouping, *names], rows), about))
    return sections


def _details(comparison: ReplayComparison) -> list[Section]:
    columns = {method.name: method.details for method in comparison.replays if method.details}
    labels = dict.fromkeys(label for details in columns.values() for label in details)
    rows = [
        [label, *(_format_total(details.get(label)) for details in columns.values())]
        for label in labels
    ]
    about = "The figures cover the scored days."
    return [Section("Occupancy and load", Table(["", *columns], rows), about)] if rows else []


def _format_total(value: float | None) -> str:
    return "" if value is None else format_count(value)


def _format_range(estimate: Estimate | None, signed: bool = False) -> str:
    if estimate is None:
        return ""
    sign = "+" if signed else ""
    mean, low, high = estimate
    interval = "" if low is None else f" ({low:{sign}.3f} to {high:{sign}.3f})"
    return f"{mean:{sign}.3f}{interval}"
