"""The README's picture: three of the shipped methods' answers, on generated instances."""

from pathlib import Path

from common import parser
from matplotlib.figure import Figure

import stowline
from stowline import problems

SHOWN = {
    "yard": ("Where to stack", {"occupancy": 0.5}),
    "vrp": ("Which stop comes next", {"customers": 150, "most_customers": 150, "window_share": 0}),
    "picking": ("Which orders share a cart", {"orders": [7, 7], "varied_share": 0}),
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("out", type=Path)
    figure = Figure((12, 3.4), layout="constrained")
    for axes, (name, (title, settings)) in zip(figure.subplots(1, 3), SHOWN.items(), strict=True):
        [instance] = stowline.generate(name, settings={"problem": settings})
        problems.get(name).writer.plot(axes, instance, stowline.solve(name, instance).solution)
        axes.set_title(title)
    figure.savefig(options.parse_args().out, dpi=80)
