"""Case files, and `challenge push --dry-run` on them without the cost of a process."""

import contextlib
import io
import json
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from versalist.challenges import ChallengeSpec
from versalist.client.cli.main import main
from versalist.scoring.case_needs import case_needs, with_case_needs
from versalist.scoring.rubric import apply_rules


class Pushed(NamedTuple):
    status: int
    said: str
    challenge: dict

    @property
    def cases(self):
        assert self.status == 0, self.said
        return self.challenge["cases"]

    @property
    def pairs(self):
        return [(case["input"], case.get("expected")) for case in self.cases]

    @property
    def kind(self):
        assert self.status == 0, self.said
        return self.challenge["dimensions"][0]["scorer"]["kind"]

    def asked(self):
        spec = ChallengeSpec.model_validate(self.challenge)
        return [case.as_asked(spec.prompt) for case in spec.cases]

    def passes(self, index, answer):
        cases, rubric = self.asked(), ChallengeSpec.model_validate(self.challenge).dimensions
        return (
            apply_rules(with_case_needs(rubric, case_needs(rubric, cases)), answer, cases[index])["correct"].score == 1
        )


def push(content, *options, name="cases.csv"):
    """A list is written as JSONL, and a path is read as it is."""
    if isinstance(content, list):
        content, name = "\n".join(map(json.dumps, content)), "cases.jsonl"
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8") for _ in range(2))
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        if not isinstance(path := content, Path):
            (path := Path(folder, name)).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["challenge", "push", str(path), "--slug", "s", "--dry-run", *options])
    return Pushed(status, err.buffer.getvalue().decode(), json.loads(out.buffer.getvalue() or "{}"))


class Formatted(NamedTuple):
    number: float
    # A format's code, or the number of one that is built in.
    format: str | int


class Raw(NamedTuple):
    """A cell's attributes and content, as XML."""

    attributes: str
    content: str


_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_LINKS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'


def _zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def xlsx(sheets, *, hidden=(), merged=()):
    """`sheets` has each sheet's rows by its name. Rows, and a row's cells, are lists, or dicts by number from 1."""
    formats = [0]

    def numbered(items):
        return items.items() if isinstance(items, dict) else enumerate(items, 1)

    def letters(number):
        return letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""

    def raw(value):
        if isinstance(value, Formatted):
            formats.append(value.format)
            return Raw(f's="{len(formats) - 1}"', f"<v>{value.number}</v>")
        if isinstance(value, str):
            return Raw('t="inlineStr"', f'<is><t xml:space="preserve">{escape(value)}</t></is>')
        if isinstance(value, bool):
            return Raw('t="b"', f"<v>{value:d}</v>")
        return value if isinstance(value, Raw) else Raw("", f"<v>{value}</v>")

    def row(number, cells):
        written = (
            '<c r="{}{}" {}>{}</c>'.format(letters(column), number, *raw(cell))
            for column, cell in numbered(cells)
            if cell is not None
        )
        return f'<row r="{number}">{"".join(written)}</row>'

    merges = "".join(f'<mergeCell ref="{each}"/>' for each in merged)
    parts, listed, links = {}, "", ""
    for number, (name, rows) in enumerate(sheets.items(), 1):
        data = "".join(row(*each) for each in numbered(rows))
        parts[f"xl/worksheets/sheet{number}.xml"] = (
            f'<worksheet xmlns="{_MAIN}"><sheetData>{data}</sheetData><mergeCells>{merges}</mergeCells></worksheet>'
        )
        state = "hidden" if name in hidden else "visible"
        listed += f'<sheet name={quoteattr(name)} sheetId="{number}" state="{state}" r:id="r{number}"/>'
        links += f'<Relationship Id="r{number}" Type="{_LINK}/worksheet" Target="worksheets/sheet{number}.xml"/>'
    codes = {164 + index: code for index, code in enumerate(formats) if isinstance(code, str)}
    own = "".join(f'<numFmt numFmtId="{number}" formatCode={quoteattr(code)}/>' for number, code in codes.items())
    styles = "".join(f'<xf numFmtId="{164 + n if 164 + n in codes else code}"/>' for n, code in enumerate(formats))
    main_part = f'<Relationship Id="r" Type="{_LINK}/officeDocument" Target="xl/workbook.xml"/>'
    parts["_rels/.rels"], parts["xl/_rels/workbook.xml.rels"] = _LINKS.format(main_part), _LINKS.format(links)
    parts["xl/workbook.xml"] = f'<workbook xmlns="{_MAIN}" xmlns:r="{_LINK}"><sheets>{listed}</sheets></workbook>'
    parts["xl/styles.xml"] = (
        f'<styleSheet xmlns="{_MAIN}"><numFmts>{own}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>'
    )
    return _zipped(parts)


def ods(rows):
    """One sheet. A row is a list of cells, or else its XML."""

    def cell(value):
        attributes, text = value if isinstance(value, Raw) else ('office:value-type="string"', escape(value))
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    written = "".join(
        row if isinstance(row, str) else f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    return _zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Cases">{written}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )
