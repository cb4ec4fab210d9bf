"""promptfoo's output, as one run for each prompt and provider."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

from versalist.errors import Invalid
from versalist.formats.importers.assembly import assemble, outcomes, passed_headline, set_times
from versalist.formats.importers.attempts import PASSED
from versalist.formats.importers.imported import ImportedCase, ImportedRun
from versalist.formats.importers.json_stream import JsonStream, whole_document
from versalist.formats.importers.promptfoo.cases import case_of
from versalist.formats.importers.promptfoo.rows import SCORE, Result, Rows
from versalist.formats.importers.promptfoo.schema import Config, Export, Summary, Table, TableRow, Test, Versioned
from versalist.formats.importers.scales import BY_VERDICT_NOTE, is_fraction
from versalist.formats.importers.shapes import each
from versalist.formats.importers.texts import fingerprint

_VERSIONS = (2, 3)


def read_export(path: Path) -> list[ImportedRun]:
    rows = Rows()
    with _naming_other_versions(path):
        export = Export.read_file(path, results=partial(_read_summary, rows), config=Config.read_by_field)
    return _runs(rows, export.results, export.config.description)


def read_summary(path: Path) -> list[ImportedRun]:
    """Reads the return value of promptfoo's library, which is an export's `results` alone."""
    rows = Rows()
    with _naming_other_versions(path), whole_document(path) as stream:
        summary = _read_summary(rows, stream)
    return _runs(rows, summary)


def read_lines(path: Path) -> list[ImportedRun]:
    rows = Rows()
    with whole_document(path) as stream:
        while stream.peek():
            rows.read(stream)
    return _runs(rows, Summary(results=[]))


@contextmanager
def _naming_other_versions(path: Path) -> Iterator[None]:
    """Where a file does not fit because of its version, says so in place of the first field that differs."""
    try:
        yield
    except Invalid:
        with whole_document(path) as stream:
            version = _version(stream)
        if version in (None, *_VERSIONS):
            raise
        raise Invalid(
            f"This is version {version} of promptfoo's output, and only versions 2 and 3 are read. "
            "Run the evaluation with a promptfoo that writes one of those."
        ) from None


def _version(stream: JsonStream) -> int | None:
    if stream.peek() != "{":
        stream.skip()
        return None
    found = Versioned.read_by_field(stream, results=_version)
    return found.results or found.version


def _read_summary(rows: Rows, stream: JsonStream) -> Summary:
    read_table = partial(Table.read_by_field, body=each(TableRow.read_by_field))
    return Summary.read_by_field(stream, results=each(rows.read), table=read_table)


def _runs(rows: Rows, summary: Summary, description: str = "") -> list[ImportedRun]:
    if not rows.results:
        raise Invalid("This promptfoo output holds no results.")
    _take_tests_from_table(rows.results, summary.table)
    _disambiguate_keys(rows.results)
    task = description or f"promptfoo ({', '.join(sorted(rows.variable_names)) or 'no variables'})"
    heads = {(head.provider, head.label): index for index, head in enumerate(summary.table.head.prompts)}
    columns: dict[tuple[int, str, str], list[Result]] = {}
    for result in rows.results:
        number, provider_id, provider_label, prompt_label = result.column
        names = (provider_label or provider_id, prompt_label)
        # One test may override the provider, so group by the prompt's index if the row has one.
        column = (heads.get(names, 0), *names) if number is None else (number, "", "")
        columns.setdefault(column, []).append(result)
    return [_run(columns[column], column, task, summary) for column in sorted(columns)]


def _take_tests_from_table(results: Sequence[Result], table: Table) -> None:
    """A version 2 row has only its variables. The table has the rest of its test."""
    tests: dict[str, list[ImportedCase]] = {}
    for row in table.body:
        tests.setdefault(case_of(Test(vars=row.test.vars)).key, []).append(case_of(row.test))
    for result in results:
        cases = [] if result.has_test else tests.get(result.attempt.case.key, [])
        if cases and cases[0] == cases[-1]:
            result.attempt.case = cases[0]


def _disambiguate_keys(results: Sequence[Result]) -> None:
    """Gives tests with the same variables but different assertions different keys. Identical tests stay repeats."""
    cases = {(result.attempt.case.key, result.attempt.case.expected) for result in results}
    sharing = Counter(key for key, _ in cases)
    for result in results:
        case = result.attempt.case
        if sharing[case.key] > 1:
            result.attempt.case = replace(case, key=f"{case.key}-{fingerprint(case.expected)}")


def _run(results: Sequence[Result], column: tuple[int, str, str], task: str, summary: Summary) -> ImportedRun:
    attempts = [result.attempt for result in results]
    first = min(results, key=lambda result: result.attempt.order).column
    by_verdict = not all(is_fraction(attempt.scores[SCORE].score) for attempt in attempts if attempt.scores)
    if by_verdict:
        for attempt in attempts:
            if attempt.passed is not None:
                attempt.set_passed(attempt.passed)
    row_ids = sorted(result.id for result in results if result.id)
    run = assemble(
        attempts,
        tool="promptfoo",
        task=task,
        model_id=first.provider_id,
        label=" · ".join(filter(None, (first.provider_label, first.prompt_label))),
        main=PASSED if by_verdict else SCORE,
        identity=[column, row_ids or summary.timestamp, outcomes(attempts)],
    )
    if by_verdict:
        run.notes.append(BY_VERDICT_NOTE)
    run.headline = passed_headline(sum(result.success for result in results), len(results), "test")
    set_times(run, [summary.timestamp])
    if summary.timestamp and summary.stats.duration_ms:
        with suppress(OverflowError):
            run.finished_at = summary.timestamp + timedelta(milliseconds=summary.stats.duration_ms)
    return run
