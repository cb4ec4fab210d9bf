"""A JUnit XML report, as a run."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from versalist.errors import Invalid
from versalist.formats.importers.assembly import assemble, outcomes, passed_headline, set_times
from versalist.formats.importers.attempts import PASSED, Attempt
from versalist.formats.importers.imported import Headline, ImportedCase, ImportedRun
from versalist.formats.importers.junit.elements import PROBLEMS, Element, Report
from versalist.formats.importers.shapes import count, measure, moment
from versalist.records import Category

# Some runners give the outcome in `status` or `result`, with no element for it.
_NOT_RUN = {"disabled", "ignored", "notrun", "pending", "skipped", "suppressed"}
_FAILED = {"fail", "failed", "failure"}
# unittest ends a suite's name with the time of the run.
_RUN_TIME = re.compile(r"-\d{14}$")


def read_report(path: Path) -> ImportedRun:
    report = Report(path)
    # A suite that broke outside any test counts as one failed case.
    tests = report.tests + [suite for suite in report.suites if _details(suite, *PROBLEMS)]
    attempts = [attempt for test, key in _keyed(tests) if (attempt := _attempt(test, key))]
    skipped = len(tests) - len(attempts)
    if not attempts:
        raise Invalid(f"No test in this report ran{f': it skips {skipped:,}' if skipped else ''}.")
    stamps = sorted(suite.get("timestamp") for suite in report.suites)
    task = _task(report)
    run = assemble(
        attempts,
        tool="junit",
        task=task,
        model_id=None,
        main=PASSED,
        identity=[task, stamps, skipped, outcomes(attempts)],
    )
    set_times(run, map(moment, stamps))
    run.skipped_count, run.headline = skipped, _headline(report.suites[0], report.suites[1:])
    return run


def _keyed(tests: list[Element]) -> Iterator[tuple[Element, str]]:
    """Gives tests with the same name unique keys, by suite and then by number. Skipped tests are numbered too."""
    names = [(_test_name(test), _suite_name(test.parent)) for test in tests]
    suites_with = Counter(name for name, _ in set(names))
    keys = [f"{name} ({suite})" if suites_with[name] > 1 and suite else name for name, suite in names]
    occurrences: Counter[str] = Counter()
    taken = set(keys)
    for test, key in zip(tests, keys, strict=True):
        occurrences[key] += 1
        while occurrences[key] > 1 and f"{key} #{occurrences[key]}" in taken:
            occurrences[key] += 1
        yield test, key if occurrences[key] == 1 else f"{key} #{occurrences[key]}"


def _test_name(test: Element) -> str:
    group, name = test.get("classname"), test.get("name") if test.tag == "testcase" else _suite_name(test)
    return (f"{group}.{name}" if group and group != name else name) or "unnamed test"


def _suite_name(suite: Element | None) -> str:
    return _RUN_TIME.sub("", suite.get("name")) if suite else ""


def _details(test: Element, *tags: str) -> list[Element]:
    return [detail for detail in test.details if detail.tag in tags]


def _attempt(test: Element, key: str) -> Attempt | None:
    problems, stated = _details(test, *PROBLEMS), {test.get("status").lower(), test.get("result").lower()}
    crashed = bool(_details(test, "error")) or "error" in stated
    failed = crashed or bool(problems) or bool(stated & _FAILED)
    if not failed and (_details(test, "skipped") or stated & _NOT_RUN):
        return None
    printed = [detail.text for detail in _details(test, "system-out", "system-err")]
    messages = [problem.get("message") or problem.text.partition("\n")[0] for problem in problems]
    attempt = Attempt(
        ImportedCase(key, _test_name(test)),
        output="\n\n".join(filter(None, [*(problem.text for problem in problems), *printed])) or None,
        duration_ms=_duration_ms(test.get("time")),
    )
    attempt.set_passed(not failed, "\n".join(messages))
    if failed:
        attempt.fault = Category.RUNTIME_ERROR if crashed else Category.ASSERTION_FAILED
        attempt.error = "\n".join(messages) if crashed else None
    return attempt


def _duration_ms(seconds: str) -> float | None:
    """Java runners write the time as their locale does: 1,234.5 or 1.234,5."""
    whole, _, fraction = seconds.replace(",", ".").rpartition(".")
    number = measure(f"{whole.replace('.', '')}.{fraction}" if whole else seconds)
    return None if number is None else number * 1000


def _task(report: Report) -> str:
    """The report's own name, or else the common prefix of its suites' dotted names."""
    if name := _suite_name(report.suites[0]):
        return name
    paths = [name.split(".") for suite in report.suites if (name := _suite_name(suite))]
    shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))
    return ".".join(parts[0] for parts in shared) or "JUnit tests"


def _headline(root: Element, suites: list[Element]) -> Headline | None:
    def declared(name: str) -> int:
        total = count(root.get(name))
        return sum(count(suite.get(name)) or 0 for suite in suites if suite.parent is root) if total is None else total

    ran = declared("tests") - declared("skipped") - declared("disabled")
    return passed_headline(ran - declared("failures") - declared("errors"), ran, "test")
