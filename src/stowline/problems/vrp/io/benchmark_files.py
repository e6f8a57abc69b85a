"""The formats of benchmark files: VRPLIB with PyVRP's dialect, Solomon's, and Li and Lim's."""

from pathlib import Path

from stowline.core.errors import InputError
from stowline.problems.vrp.io import benchmark_model, li_lim, solomon, vrplib_dialect
from stowline.problems.vrp.io.draft import Draft
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.io import tsplib, vrplib
from stowline.routing.vehicles.model import RoutingModel


def is_benchmark(text: str) -> bool:
    """Return whether a text is in one of these formats."""
    return tsplib.is_tsplib(text) or solomon.is_solomon(text) or li_lim.is_li_lim(text)


def read(text: str, path: Path, options: VrpOptions) -> Draft | RoutingModel:
    """Return a draft of `Customers` if they can say all that the file does, and else a model."""
    if options.matrix is not None:
        raise InputError("--matrix goes with a table; this file has its own distances")
    if li_lim.is_li_lim(text):
        return benchmark_model.build(li_lim.read(text, path), options, path)
    if not tsplib.is_tsplib(text):
        return solomon.read(text, path)
    document = tsplib.parse(text, path)
    if vrplib_dialect.is_needed(document):
        return benchmark_model.build(vrplib_dialect.read(document), options, path)
    return Draft(*vrplib.read(document))
