"""What the thesis adds to a comparison: a pair's overlap table, and the split of the gap."""

from stowline.evaluation.comparison import Comparison, Section
from stowline.solving.players import PolicyPlayer
from stowline.thesis.gap_split import gap_split_section
from stowline.thesis.overlap import overlap_section


def thesis_sections(comparison: Comparison, player: PolicyPlayer, runs: int) -> list[Section]:
    """Return both sections. One that does not apply has only its JSON key, with a null value."""
    return [overlap_section(comparison), gap_split_section(comparison, player, runs)]
