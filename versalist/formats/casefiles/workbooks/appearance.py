"""What calamine does not tell: that 0.35 is shown as 35% and 7 as 007, and which formulas have no result."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from versalist.formats.casefiles.table import column_number
from versalist.formats.casefiles.workbooks.number_formats import BUILT_IN, is_date

# A cell's row and column, from 0.
Position = tuple[int, int]

# As in "Tue Jan 2 00:00:00 2024". pandas stores this beside a date, and no spreadsheet shows it.
_PANDAS_MOMENT = re.compile(r"\w{3} \w{3} \d\d? [\d:]{8} \d{4}")
_NO_RESULT = "holds a formula with no saved result. Open the workbook in a spreadsheet, and save it"


@dataclass(slots=True)
class Appearance:
    # An .xlsx sheet has its numbers' formats, and an .ods sheet the text that they gave.
    formats: dict[Position, str] = field(default_factory=dict)
    texts: dict[Position, str] = field(default_factory=dict)
    problems: dict[Position, str] = field(default_factory=dict)
    # The last row that each merged cell covers.
    merged_down: dict[Position, int] = field(default_factory=dict)


class XlsxAppearances:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        links = self._part("xl/_rels/workbook.xml.rels")
        paths = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/") for link in links}
        workbook = self._part("xl/workbook.xml")
        self._paths = {
            sheet.get("name"): paths[_attributes(sheet)["id"]] for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        }
        styles = self._part("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else Element("styleSheet")
        codes = BUILT_IN | {
            int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        numbers = [int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf")]
        self._formats = {str(style): codes.get(number, f"built-in {number}") for style, number in enumerate(numbers)}
        # Libraries that write a formula without working it out store 0 for it, and ask for this.
        self._is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr"))

    def of(self, sheet: str) -> Appearance:
        appearance, row = Appearance(), -1
        for name, element in _elements(self._archive, self._paths[sheet]):
            if name == "row":
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element.iterfind("{*}c"):
                    position = _position(cell.attrib["r"]) if "r" in cell.attrib else (row, column + 1)
                    column = position[1]
                    self._note(cell, position, appearance)
                element.clear()
            elif name == "mergeCell":
                first, _, last = element.attrib["ref"].partition(":")
                appearance.merged_down[_position(first)] = _position(last or first)[0]
        return appearance

    def _note(self, cell: Element, position: Position, appearance: Appearance) -> None:
        parts = {part.tag.rpartition("}")[2]: part.text for part in cell}
        result, kind = parts.get("v"), cell.get("t", "n")
        if "f" in parts and ((not result and kind not in ("str", "inlineStr")) or (self._is_stale and result == "0")):
            appearance.problems[position] = _NO_RESULT
        elif result and kind in ("n", "d") and (code := self._formats.get(cell.get("s", "0"), "General")) != "General":
            appearance.formats[position] = code
            if result.startswith("-") and is_date(code):
                appearance.problems[position] = "holds a date before the workbook's calendar starts. Write it as text"

    def _part(self, path: str) -> Element:
        return ElementTree.fromstring(self._archive.read(path))


class OdsAppearances:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._sheets: dict[str, Appearance] = {}
        appearance, row = Appearance(), 0
        for name, element in _elements(archive, "content.xml"):
            if name == "table-row":
                rows = range(row, row + int(_attributes(element).get("number-rows-repeated", 1)))
                _note_ods_row(element, rows, appearance)
                row = rows.stop
                element.clear()
            elif name == "table":
                self._sheets[_attributes(element)["name"]] = appearance
                appearance, row = Appearance(), 0

    def of(self, sheet: str) -> Appearance:
        return self._sheets[sheet]


def _note_ods_row(row: Element, rows: range, appearance: Appearance) -> None:
    columns = range(0)
    for cell in row:
        attributes = _attributes(cell)
        columns = range(columns.stop, columns.stop + int(attributes.get("number-columns-repeated", 1)))
        if (spanned := int(attributes.get("number-rows-spanned", 1))) > 1:
            appearance.merged_down[rows.start, columns.start] = rows.start + spanned - 1
        kind = attributes.get("value-type")
        text = " ".join(" ".join("".join(line.itertext()) for line in cell.iterfind("{*}p")).split())
        if "formula" in attributes and (kind == "error" or re.fullmatch(r"#[A-Z/0]+[!?]?|Err:\d+", text)):
            noted, text = appearance.problems, f"holds the error {text}"
        elif "formula" in attributes and not kind and cell.find("{*}p") is None:
            noted, text = appearance.problems, _NO_RESULT
        elif kind not in (None, "string") and text.strip("#") and not _PANDAS_MOMENT.fullmatch(text):
            noted = appearance.texts
        else:
            continue
        noted.update(((each, column), text) for each in rows for column in columns)


def _elements(archive: zipfile.ZipFile, path: str) -> Iterator[tuple[str, Element]]:
    with archive.open(path) as source:
        for _, element in ElementTree.iterparse(source):
            yield element.tag.rpartition("}")[2], element


def _attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _position(reference: str) -> Position:
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]) - 1, column_number(letters) - 1
