"""Shows a verdict on the terminal and in files, for `check` and `gate`."""

import argparse
import os
from pathlib import Path

from versalist.client.cli.output import aligned
from versalist.client.reports.junit import junit_of
from versalist.client.reports.markdown import markdown_of
from versalist.client.reports.verdict import NOT_DECIDED, Verdict
from versalist.errors import Invalid
from versalist.utils.text import counted, quoted

_KEYS_SHOWN = 10


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", type=_report_file, metavar="FILE", help="write the result for a pull request")
    parser.add_argument("--junit", type=_report_file, metavar="FILE", help="write the result as JUnit XML")


def _report_file(written: str) -> Path:
    """Refused at once, and not after the trials have been paid for."""
    path = Path(written).absolute()
    nearest = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise argparse.ArgumentTypeError(f"{written} cannot be written")
    return path


def write_reports(options: argparse.Namespace, verdict: Verdict) -> None:
    for path, render in ((options.markdown, markdown_of), (options.junit, junit_of)):
        if path:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(render(verdict), encoding="utf-8")
            except OSError as error:
                raise Invalid(f"{path} cannot be written: {error.strerror}.") from None


def write_failure(options: argparse.Namespace, subject: str, why: str, url: str | None = None) -> None:
    """Otherwise CI would show no report, or an earlier one."""
    write_reports(options, Verdict(subject=subject, result=NOT_DECIDED, sentence=why, url=url))


def describe(verdict: Verdict) -> str:
    lines = [f"{verdict.subject}: {verdict.sentence}", *verdict.notes]
    for cases in verdict.cases:
        shown = ", ".join([*map(quoted, cases.keys[:_KEYS_SHOWN]), *cases.unnamed(_KEYS_SHOWN)])
        lines.append(f"{cases.label}: {counted(cases.total, 'case')} ({shown}).")
    rows = [[each["state"], each["label"], each["value"], each["limit"]] for each in verdict.gates]
    return "\n\n".join(filter(None, ["\n".join(lines), "\n".join(aligned(rows)), verdict.url]))
