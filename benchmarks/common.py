"""What the benchmark scripts share."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import stowline
from stowline.evaluation.statistics import mean_of


def parser(doc, data=None):
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    if data:
        parser.add_argument("data", type=Path, help=data)
    return parser


def train(problem, **arguments):
    """Return a trained policy, and leave no run behind."""
    with tempfile.TemporaryDirectory() as folder:
        return stowline.train(problem, out=folder, quiet=True, **arguments)


def steps_a_second(policy):
    curve = policy.parts["constructor"].record.curve
    return (curve["steps"][-1] - curve["steps"][0]) / (curve["seconds"][-1] - curve["seconds"][0])


def interval(values, digits=2):
    """Return the mean and its 95% interval."""
    mean, _, high = mean_of(np.asarray(values, float))
    return f"{mean:,.{digits}f}" + ("" if high is None else f" ± {high - mean:,.{digits}f}")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
