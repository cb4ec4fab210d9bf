import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from versalist import limits
from versalist.client.cli.arguments import VISIBILITIES
from versalist.client.cli.output import add_json_flag, report, say
from versalist.errors import Invalid, Refusal
from versalist.utils.text import counted, shorten

if TYPE_CHECKING:
    from versalist.formats.casefiles.table import Table

_TABLE_OPTIONS = ("input", "expected", "key", "private", "tags", "scorer", "field", "extract", "ignore_case")


class _TableImport(NamedTuple):
    places: list[str]
    summary: str
    scorer_is_a_guess: bool


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--slug", help="the challenge's name in addresses; a bare table needs it")
    parser.add_argument("--title")
    parser.add_argument("--visibility", choices=VISIBILITIES)
    parser.add_argument(
        "--confirm", action="store_true", help="go ahead although private cases are dropped or published"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the challenge as it was read, and store nothing")
    add_json_flag(parser)
    table = parser.add_argument_group("for a bare table", "Columns with usual names are found without these.")
    table.add_argument("--input", action="append", metavar="COL", help="repeat it to join several columns")
    table.add_argument("--expected", metavar="COL")
    table.add_argument("--key", metavar="COL", help="names each case; `none` numbers them")
    table.add_argument("--private", metavar="COL", help="yes or no for each case")
    table.add_argument("--tags", metavar="COL")
    table.add_argument("--scorer", metavar="KIND", help="such as exact, contains, regex, numeric or python_tests")
    table.add_argument("--field", metavar="NAME", help="score one field of the answer")
    table.add_argument("--extract", metavar="REGEX", help="score the part of the answer that this captures")
    table.add_argument("--ignore-case", action="store_true")
    parser.set_defaults(handler=push)


def push(options: argparse.Namespace) -> None:
    from versalist.client.remote.client import Client

    try:
        challenge, table_import = _read(options)
    except Refusal as refusal:
        raise Refusal(f"{options.file.name}: {refusal.message}", code=refusal.code) from None
    if table_import:
        say(table_import.summary, sys.stderr)
    if options.dry_run:
        report(challenge, "", as_json=True)
        return
    client = Client.configured()
    # A scorer that was only guessed must not replace a rubric that someone wrote.
    challenge["keep_rubric"] = bool(table_import and table_import.scorer_is_a_guess)
    try:
        stored = client.post("/api/challenges", {**challenge, "confirm_private_changes": options.confirm})
    except Refusal as refusal:
        if refusal.code == "CONFIRMATION_REQUIRED":
            refusal.message += " Add --confirm if you mean it."
        raise
    if stored["rubric_kept"]:
        say("The challenge keeps the rubric that it had. Give --scorer to replace it.", sys.stderr)
    stored["url"] = f"{client.server}/challenges/{stored['id']}"
    summary = (
        f"{stored['slug']} version {stored['version']}{'' if stored['created'] else ' (unchanged)'}: "
        f"{counted(stored['case_count'], 'case')}\nid {stored['id']}\n{stored['url']}"
    )
    report(stored, summary, as_json=options.json)


def _read(options: argparse.Namespace) -> tuple[dict[str, Any], _TableImport | None]:
    from versalist.challenges import ChallengeSpec, check_challenge
    from versalist.formats.casefiles.columns import KNOWN_NAMES
    from versalist.formats.casefiles.reading import read_case_file
    from versalist.formats.casefiles.table import column_name
    from versalist.utils.validation import validate

    try:
        with options.file.open("rb") as file:
            data = file.read(limits.UPLOAD_BYTES + 1)
    except OSError as error:
        raise Invalid(f"{error.strerror}.") from None
    named = {column_name(name) for name in [*(options.input or []), options.expected] if name}
    content = read_case_file(options.file.name, data, KNOWN_NAMES | named)
    table_import = None
    if not isinstance(content, dict):
        content, table_import = _from_table(content, options)
    elif unused := [name for name in _TABLE_OPTIONS if getattr(options, name)]:
        raise Invalid(f"--{unused[0].replace('_', '-')} is for a bare table, and this file is a whole challenge.")
    overrides = {name: value for name in ("slug", "title", "visibility") if (value := getattr(options, name))}
    spec = validate(ChallengeSpec, content | overrides)
    check_challenge(spec, table_import.places if table_import else None)
    return spec.model_dump(exclude_unset=True), table_import


def _from_table(table: "Table", options: argparse.Namespace) -> tuple[dict[str, Any], _TableImport]:
    from versalist.formats.casefiles.cases import cases_of
    from versalist.formats.casefiles.columns import Columns, choose_columns, column_list

    if not options.slug:
        raise Invalid("A bare table has no name of its own. Give one with --slug.")
    given = Columns(options.input or [], options.expected, options.key, options.private, options.tags)
    columns = choose_columns(table, given)
    if table.rows and not (columns.inputs and columns.expected):
        raise Invalid(f"Name the columns with --input and --expected. The columns are: {column_list(table)}.")
    read = cases_of(table, columns)
    if read.scorer_is_fixed and options.scorer not in (None, read.scorer["kind"]):
        raise Invalid(f"The column {columns.expected} names its own test ({read.scorer['kind']}). Leave out --scorer.")
    scorer = read.scorer if options.scorer in (None, read.scorer["kind"]) else {"kind": options.scorer}
    scorer |= {name: value for name in ("field", "extract", "ignore_case") if (value := getattr(options, name))}
    challenge = {"dimensions": [{"id": "correct", "label": "Correct", "scorer": scorer}], "cases": read.cases}
    summary = f"Input: {', '.join(columns.inputs)}. Expected: {columns.expected}. Scorer: {scorer['kind']}."
    if unused := [name for name in table.columns if name not in columns.names()]:
        summary += f" Not used: {shorten(', '.join(unused), 200)}."
    is_a_guess = not options.scorer and scorer in ({"kind": "exact"}, {"kind": "numeric"}, {"kind": "python_tests"})
    return challenge, _TableImport(read.places, summary, is_a_guess)
