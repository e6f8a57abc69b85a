"""An input that has been read once, whether it is text, a workbook or a data frame."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.io.files import decode, read_bytes, split_sheet
from stowline.io.options import TableOptions
from stowline.io.sheets import Sheet
from stowline.io.workbooks import Workbook, is_workbook


class Document:
    """The content of a file or a data frame. `text` is empty unless it is a text file.

    A `side` file, such as a matrix or an inventory, need not have the sheet that `--sheet` names.
    """

    def __init__(self, source: Any, options: TableOptions, side: bool = False):
        self.text = ""
        self._source = source
        self._options = options
        self._workbook: Workbook | None = None
        self._sheet_name: str | None = None
        if isinstance(source, str | PathLike):
            self._read(Path(source), side)
        elif not hasattr(source, "columns"):
            raise InputError("expected a CSV file, a workbook or a data frame")

    def sheet(self, *tests: Callable[[Sheet], bool]) -> Sheet:
        """Return the rows. Of a workbook's sheets, take the named one or the one that fits.

        The first of the `tests` that any visible sheet passes says which sheets fit.
        """
        if self.text:
            return Sheet.from_text(self.text, self._source, self._options)
        if self._workbook is None:
            return Sheet.from_frame(self._source, self._options)
        names = [self._sheet_name] if self._sheet_name else self._workbook.visible
        sheets = {name: self._sheet(self._workbook, name) for name in names}
        filled = [name for name in names if sheets[name].records]
        if not filled:
            empty = f"the sheet {self._sheet_name!r}" if self._sheet_name else "the workbook"
            raise InputError(f"{empty} is empty", self._source)
        fitting = filled if len(filled) == 1 else []
        for fits in tests:
            fitting = fitting or [name for name in filled if fits(sheets[name])]
        if len(fitting) > 1:
            cause = f"the sheets {_listed(fitting)} could each be the table"
            advice = f"choose with --sheet NAME, or as in {self._source.name}#{fitting[0]}"
            raise InputError(f"{cause}; {advice}", self._source)
        # If none fits, the message is best given about the longest, rather than a cover sheet.
        return max((sheets[name] for name in fitting or filled), key=lambda own: len(own.records))

    def _read(self, path: Path, side: bool) -> None:
        path, named = split_sheet(path)
        self._source = path
        data = read_bytes(path)
        if not is_workbook(data):
            self.text = decode(data, path)
            return
        self._workbook = Workbook(data, path)
        wanted = named or self._options.sheet
        if wanted is None:
            return
        self._sheet_name = self._workbook.find(wanted)
        if self._sheet_name is None and (named or not side):
            cause = f"there is no sheet {wanted!r}; the sheets are {_listed(self._workbook.names)}"
            raise InputError(cause, path)

    def _sheet(self, workbook: Workbook, name: str) -> Sheet:
        source = workbook.path if len(workbook.names) == 1 else f"{workbook.path}#{name}"
        records, has_merged_cells = workbook.records(name)
        sheet = Sheet(source, enumerate(records, 1), self._options)
        sheet.has_merged_cells = has_merged_cells
        return sheet


def with_index_as_column(frame: Any) -> Any:
    """Return a data frame in which an index with a name, which only pandas has, is a column."""
    index = getattr(frame, "index", None)
    return frame if getattr(index, "name", None) is None else frame.reset_index()


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
