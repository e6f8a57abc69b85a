"""The shipped maze policy alone, beside BFS and the rules, on generated and MovingAI maps."""

from common import header, parser, row

import stowline
from stowline.evaluation.text import format_duration, format_share


def show(name, comparison):
    methods = comparison.methods
    optimal = [
        format_share(methods[name].optimal) for name in ("policy", "toward-goal", "wall-follower")
    ]
    times = [format_duration(methods[name].seconds) for name in ("policy", "bfs")]
    row(name, f"{len(comparison.instances):,}", *optimal, *times)


if __name__ == "__main__":
    folder = parser(__doc__, "a folder of NAME.map and NAME-random-1.scen files").parse_args().data
    header(
        "Mazes", "Count", "Policy", "toward-goal", "wall-follower", "Policy's time", "BFS's time"
    )
    show("thesis, 10×10", stowline.evaluate("maze", instances=50_000))
    for path in sorted(folder.glob("*.map")):
        scenarios = path.with_name(f"{path.stem}-random-1.scen")
        show(path.stem, stowline.evaluate("maze", path, scenarios=scenarios))
