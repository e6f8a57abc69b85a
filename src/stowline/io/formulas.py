"""Formulas in an .xlsx file that were saved without a value, which would read as blanks."""

import io
import re
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

from stowline.io.cells import number_of_letters

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_WORKBOOK = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"


def uncalculated(data: bytes, sheet_name: str) -> list[tuple[int, int]]:
    """Return the row and the column, counted from 0, of each formula that has no value."""
    content = _sheet_xml(data, sheet_name)
    if not _FORMULA.search(content):
        return []
    found = []
    row_number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(content)):
        if row.tag.rpartition("}")[2] != "row":
            continue
        row_number = int(row.get("r", row_number + 1))
        column_number = 0
        for cell in row:
            letters = "".join(filter(str.isalpha, cell.get("r", "")))
            column_number = number_of_letters(letters) or column_number + 1
            # A formula whose result is an empty text has been calculated.
            is_text = cell.get("t") == "str" and cell.find("{*}v") is not None
            has_value = is_text or cell.findtext("{*}v") or cell.find("{*}is") is not None
            if cell.find("{*}f") is not None and not has_value:
                found.append((row_number - 1, column_number - 1))
        row.clear()
    return found


def _sheet_xml(data: bytes, sheet_name: str) -> bytes:
    """Return a sheet's XML, or nothing if the workbook has another format."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return b""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not {_WORKBOOK, _RELATIONS}.issubset(archive.namelist()):
            return b""
        sheets = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind(".//{*}sheet")
        attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name)
        key = next(value for name, value in attributes.items() if name.endswith("}id"))
        relations = ElementTree.fromstring(archive.read(_RELATIONS))
        target = next(item.attrib["Target"] for item in relations if item.get("Id") == key)
        return archive.read(str(PurePosixPath("/xl", target)).removeprefix("/"))
