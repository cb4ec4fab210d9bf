"""Challenges and tables of cases."""

import contextlib
import csv
import io
from datetime import datetime, timedelta
from functools import partial

import yaml

from benchmarks.fuzz.seeds import as_json, samples, texts_in
from benchmarks.fuzz.targets import check_storable, never_refused, target, text_of
from versalist.challenges import ChallengeSpec, check_challenge
from versalist.formats.casefiles.columns import choose_columns
from versalist.formats.casefiles.drafts import draft_of
from versalist.formats.casefiles.options import Options
from versalist.formats.casefiles.reading import read_case_file, read_pasted_cases
from versalist.formats.casefiles.workbooks.number_formats import BUILT_IN, UnknownFormat, shown
from versalist.utils.validation import validate

CHALLENGE = {
    "slug": "a",
    "dimensions": [{"id": "a", "max_score": 2, "scorer": {"kind": "numeric", "field": "a", "tolerance": 0.1}}],
    "cases": [{"key": "a", "input": "a", "expected": "a: 1", "private": False, "tags": ["a"]}],
}
ROWS = [
    {"input": [{"role": "user", "content": "a"}], "ideal": ["a", "b"], "tags": '["a"]', "private": "no", "id": 1},
    {"input": "b", "ideal": "c", "visibility": "hidden"},
]


def case_file(suffix, data):
    if suffix == "pasted":
        content = read_pasted_cases(text_of(data), Options())
    else:
        content = read_case_file(f"cases.{suffix}", data, Options())
    if not isinstance(content, dict):
        read = draft_of(content, choose_columns(content, Options()), Options())
        content = {"slug": "a", "dimensions": [{"id": "a", "scorer": read.scorer}], "cases": read.cases}
    check_challenge(spec := validate(ChallengeSpec, content))
    check_storable(spec.model_dump())


def case_seeds():
    own = texts_in("versalist/test_case_files.py") + texts_in("versalist/test_table_guesses.py")
    own += as_json(CHALLENGE, ROWS, ROWS[0], [{"a": 1, "__expected": "a"}])
    own += [yaml.dump(each).encode() for each in (CHALLENGE, ROWS, [ROWS[1], ROWS[1]])]
    return own + samples("cases/*", lines=4)


for _suffix in ("csv", "json", "yaml", "pasted"):
    target(f"cases_{_suffix}", case_seeds)(partial(case_file, _suffix))


@target("number_formats", lambda: [code.encode() for code in BUILT_IN.values()])
def number_formats(data):
    for value in (0.0, -1234.5, 1e300, datetime(2024, 7, 14), timedelta(days=2)):
        with contextlib.suppress(UnknownFormat):
            shown(value, text_of(data))


@target("csv_round_trip", case_seeds)
def csv_round_trip(data):
    """What the standard writer wrote under plain column names is read back, but for the space around a value."""
    values = [value.strip() for value in text_of(data).replace("\r", "").split("~")]
    rows = [[value, f"answer {number}"] for number, value in enumerate(values) if value]
    csv.writer(written := io.StringIO(), delimiter=",;\t"[len(data) % 3]).writerows([["input", "expected"], *rows])
    with never_refused():
        table = read_case_file("cases.csv", written.getvalue().encode(), Options())
    assert [[row.get("input"), row.get("expected")] for row in table.rows] == rows
