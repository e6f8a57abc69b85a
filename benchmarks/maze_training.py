"""Training the maze planner from scratch on five seeds, judged on unseen 10×10 thesis mazes."""

from common import header, parser, row, train

import stowline
from stowline.evaluation.text import format_share

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=float, nargs="+", default=[10, 60])
    header("Budget", *(f"Seed {seed}" for seed in range(1, 6)))
    for seconds in arguments.parse_args().seconds:
        policies = [train("maze", minutes=seconds / 60, seed=seed) for seed in range(1, 6)]
        results = [
            stowline.evaluate("maze", policy=policy, instances=10_000) for policy in policies
        ]
        row(
            f"{seconds:g} s",
            *(format_share(comparison.methods["policy"].optimal) for comparison in results),
        )
