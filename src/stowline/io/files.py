"""Reading users' text files, and writing files atomically."""

import csv
import gzip
import io
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from stowline.core.errors import InputError

MAX_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GZIP_SIGNATURE = b"\x1f\x8b"
_files_in_memory: ContextVar[Mapping[str, bytes] | None] = ContextVar("files", default=None)
_WITH_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods)(?:\.gz)?)#(.+)", re.IGNORECASE)
# A spreadsheet that splits at another mark than ours starts a new cell after that mark.
_OTHER_DELIMITER = re.compile(r"[;\t|\r\n]")
_CELL_START = r"(?<![^;\t|\r\n])"
_FORMULA_AHEAD = r"""(?=[\s"']*[=+\-@])"""
_FORMULA = re.compile(_CELL_START + _FORMULA_AHEAD)
_NEEDS_CARE = re.compile(f"^{_FORMULA_AHEAD}|{_OTHER_DELIMITER.pattern}")
_ROWS_AT_ONCE = 5000
_ESCAPE = re.compile(f"{_CELL_START}'{_FORMULA_AHEAD}")


@contextmanager
def files_in_memory(files: Mapping[str, bytes]) -> Iterator[None]:
    """Make these the only files that can be read, so that no name leads to the disk."""
    token = _files_in_memory.set(files)
    try:
        yield
    finally:
        _files_in_memory.reset(token)


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is gzipped. Every reader of input starts here."""
    try:
        with _open(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(error.strerror or "cannot be read", path) from None
    if data.startswith(_GZIP_SIGNATURE) and len(data) <= MAX_BYTES:
        data = _unpack(data, path)
    check_size(len(data), path)
    return data


def check_size(unpacked_bytes: int, path: Path) -> None:
    """Refuse a file whose content is larger than the limit."""
    if unpacked_bytes > MAX_BYTES:
        cause = f"the file, unpacked, is larger than the limit of {MAX_BYTES >> 20} MB"
        raise InputError(cause, path)


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """Split a name such as `book.xlsx#Stock` into the file and its sheet."""
    match = _WITH_SHEET.fullmatch(path.name)
    return (path.with_name(match[1]), match[2]) if match else (path, None)


def stem(path: Path) -> str:
    """Return the name that a file gives its instance: `moves` for `moves.csv.gz`."""
    path, _ = split_sheet(path)
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _open(path: Path) -> BinaryIO:
    files = _files_in_memory.get()
    if files is None:
        return path.open("rb")
    if str(path) not in files:
        raise InputError("a file cannot be named here; give its text instead")
    return io.BytesIO(files[str(path)])


def _unpack(data: bytes, path: Path) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("this gzip file is damaged or cut short", path) from None


def read_text(path: Path) -> str:
    """Return a file's text, with every line ending as a newline."""
    return decode(read_bytes(path), path)


def decode(data: bytes, path: Path) -> str:
    """Return the text in a file's content, with every line ending as a newline."""
    # Grids and matrices are no prose. With a sample too short to judge, the library takes the
    # first encoding in which the whole content is valid.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    advice = "save it as UTF-8 text, or a table as CSV or .xlsx"
    if match is None:
        raise InputError(f"not a text file; {advice}", path)
    text = str(match).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"a NUL byte, so this is damaged or not a text file; {advice}", path, line)
    if not text.strip():
        raise InputError("the file is empty", path)
    return text


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output path before any work is spent on it."""
    if path.is_dir():
        raise InputError("is a folder; give a file name", path)
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError("is one of the inputs; choose another name for the output", path)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write in {folder}", path)


def write_atomic(path: Path, data: bytes | str) -> None:
    """Readers see the old file or the whole new one, whenever the process dies."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from None


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return CSV in which no text runs as a formula, wherever a spreadsheet splits it."""
    buffer = io.StringIO()
    plain = csv.writer(buffer, lineterminator="\n")
    quoting = csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    remaining = map(tuple, itertools.chain([header], rows))
    while batch := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        texts = {cell for row in batch for cell in row if isinstance(cell, str)}
        if not any(map(_NEEDS_CARE.search, texts)):
            plain.writerows(batch)
            continue
        for row in batch:
            cells = [_FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row]
            needs_quotes = any(
                isinstance(cell, str) and _OTHER_DELIMITER.search(cell) for cell in cells
            )
            (quoting if needs_quotes else plain).writerow(cells)
    return buffer.getvalue()


def has_escapes(text: str) -> bool:
    """Return whether CSV text may hold an apostrophe that `csv_text` put before a formula."""
    return re.search(f"'{_FORMULA_AHEAD}", text) is not None


def unescaped(cell: str) -> str:
    """Return a cell without the apostrophes that `csv_text` put in it."""
    return _ESCAPE.sub("", cell)
