"""Which reader an input goes to, and generated waves as files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.io.files import csv_text, stem
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Document
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.io import hessler, order_lines
from stowline.problems.picking.io.options import PickingOptions
from stowline.problems.picking.present import present_method


def read(path: Path, options: PickingOptions) -> list[Wave]:
    """Return the waves in a table of order lines, or in one of Heßler and Irnich's files."""
    options = order_lines.with_column_of_waves(with_mapping_loaded(options))
    document = Document(path, options)
    if not hessler.is_hessler_file(document.text):
        return order_lines.read(document, stem(path), options)
    if options.layout is not None:
        raise InputError("this file has its own layout; drop --layout", path)
    wave = hessler.read(document.text, path, options.routing)
    return [replace(wave, present=present_method(wave, options.present))]


def convert(data: Any, options: PickingOptions) -> list[Wave]:
    """Return the waves in a data frame."""
    if isinstance(data, Wave):
        return [data]
    options = order_lines.with_column_of_waves(with_mapping_loaded(options))
    return order_lines.read(data, "orders", options)


def generated_files(wave: Wave) -> dict[str, str]:
    """Return a generated wave's order lines and layout, by file name."""
    layout = wave.layout
    lines = wave.lines
    rows = zip(
        (lines.order + 1).tolist(),
        map(layout.aisle_names.get, lines.x.tolist()),
        lines.position.tolist(),
        strict=True,
    )
    toml = (
        f"# {wave.name}.csv was made for --capacity {wave.capacity:g}\n"
        f"aisles = {layout.aisles}\naisle_pitch = {layout.aisle_pitch}\n"
        f"cross_aisles = {list(layout.cross_aisles)}\ndepot = {{ aisle = {layout.depot.aisle} }}\n"
    )
    return {
        f"{wave.name}.csv": csv_text(("order", "aisle", "position"), rows),
        f"{wave.name}.toml": toml,
    }
