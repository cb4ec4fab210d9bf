"""A JUnit XML report, as a run."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from versalist.errors import Invalid
from versalist.formats.importers.assembly import assemble, outcomes, passed_headline, set_times
from versalist.formats.importers.attempts import PASSED
from versalist.formats.importers.imported import Headline, ImportedCase, ImportedRun
from versalist.formats.importers.junit.elements import PROBLEMS, Element, Report
from versalist.formats.importers.junit.testcases import attempts_of, is_skipped, with_reruns_joined
from versalist.formats.importers.shapes import count, moment
from versalist.utils.hashing import content_hash

# unittest ends a suite's name with the time of the run.
_RUN_TIME = re.compile(r"-\d{14}$")


def read_report(path: Path) -> ImportedRun:
    report = Report(path)
    # A suite that broke outside any test counts as one failed case.
    tests = with_reruns_joined(report) + [suite for suite in report.suites if suite.find(*PROBLEMS)]
    ran = [(test, key) for test, key in _keyed(tests) if not is_skipped(test)]
    attempts = [attempt for test, key in ran for attempt in attempts_of(test, ImportedCase(key, _test_name(test)))]
    skipped = len(tests) - len(ran)
    if not attempts:
        raise Invalid(f"No test in this report ran{f': it skips {skipped:,}' if skipped else ''}.")
    stamps = sorted(suite.get("timestamp") for suite in report.suites)
    task = _task(report)
    # Many reports have no time, and then only what the tests said tells two runs apart.
    said = sorted(
        content_hash([attempt.case.key, attempt.output, reason])
        for attempt in attempts
        if (reason := attempt.scores[PASSED].reason) or attempt.output
    )
    run = assemble(
        attempts,
        tool="junit",
        task=task,
        model_id=None,
        main=PASSED,
        identity=[task, stamps, skipped, outcomes(attempts), *said],
    )
    set_times(run, map(moment, stamps))
    run.skipped_count = skipped
    # A report's totals count a failing todo both as skipped and as failed.
    if not any(is_skipped(test) and test.find("failure") for test in tests):
        run.headline = _headline(report.suites[0], report.suites[1:])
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

    if not any(each.get("failures") for each in (root, *suites)):
        return None  # The tool did not count its failures, which is not to say that it had none.
    ran = declared("tests") - declared("skipped") - declared("disabled")
    return passed_headline(ran - declared("failures") - declared("errors"), ran, "test")
