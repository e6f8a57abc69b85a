"""Small yards and logs for the tests."""

from datetime import datetime, timedelta

import pandas as pd

import stowline

START = datetime(2026, 3, 2)


def block(name="A", bays=1, rows=2, tiers=3, **rest):
    return {"name": name, "bays": bays, "rows": rows, "tiers": tiers, **rest}


def layout(*blocks, **rest):
    return {"block": list(blocks or [block()]), **rest}


def time_at(hour):
    return "" if hour is None else (START + timedelta(hours=hour)).isoformat()


def frame(*visits):
    """From (container, arrival hour, departure hour, other columns) tuples."""
    rows = [
        {
            "container": name,
            "arrival": time_at(a),
            "departure": time_at(d),
            **(rest[0] if rest else {}),
        }
        for name, a, d, *rest in visits
    ]
    return pd.DataFrame(rows)


def simulated(seed=0, **settings):
    [log] = stowline.generate(
        "yard", seed=seed, settings={"problem": {"slots": 360, "weeks": 4} | settings}
    )
    return log
