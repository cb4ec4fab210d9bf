"""One test of a JUnit report, as an attempt for each time that it ran."""

from collections import Counter

from versalist.formats.importers.attempts import Attempt
from versalist.formats.importers.imported import ImportedCase
from versalist.formats.importers.junit.elements import EARLIER_TRIES, LATER_TRIES, PRINTED, PROBLEMS, Element, Report
from versalist.formats.importers.shapes import count, measure
from versalist.records import Category

# Some runners give the outcome in `status` or `result`, with no element for it.
_NOT_RUN = {"disabled", "ignored", "notrun", "pending", "skipped", "suppressed"}
_FAILED = {"fail", "failed", "failure"}


def with_reruns_joined(report: Report) -> list[Element]:
    """pytest writes a try that failed and was rerun as a test with no outcome, which its suite does not count."""
    rerunning = {
        suite
        for suite, held in Counter(test.parent for test in report.tests).items()
        if suite and _is_pytest(suite) and (count(suite.get("tests")) or held) < held
    }
    latest: dict[tuple[Element | None, str, str], Element] = {}
    for test in report.tests:
        if test.parent in rerunning:
            name = (test.parent, test.get("classname"), test.get("name"))
            if (earlier := latest.get(name)) and not earlier.find(*PROBLEMS, "skipped"):
                earlier.tag, earlier.attributes["message"] = "flakyFailure", "It failed, and was run again."
                earlier.tries.append(earlier)
                test.tries, earlier.tries = test.tries or earlier.tries, []
            latest[name] = test
    return [test for test in report.tests if test.tag == "testcase"]


def is_skipped(test: Element) -> bool:
    if _crashed(test):
        return False
    if not _failed(test):
        return bool(test.find("skipped") or _stated(test) & _NOT_RUN)
    # Node marks a todo as skipped before it gives the failure. In pytest, both together come from subtests.
    first = test.find("skipped", "failure")[:1]
    return any(each.tag == "skipped" and not each.get("type").startswith("pytest") for each in first)


def attempts_of(test: Element, case: ImportedCase) -> list[Attempt]:
    def tries(tags: tuple[str, ...]) -> list[Attempt]:
        found = (each for each in test.tries if each.tag in tags)
        return [_attempt(each, case, [each], failed=True, crashed=each.tag.endswith("Error")) for each in found]

    result = _attempt(test, case, test.find(*PROBLEMS), failed=_failed(test), crashed=_crashed(test))
    return [*tries(EARLIER_TRIES), result, *tries(LATER_TRIES)]


def _is_pytest(suite: Element) -> bool:
    return any(each and each.get("name") in ("pytest", "pytest tests") for each in (suite, suite.parent))


def _stated(test: Element) -> set[str]:
    return {test.get("status").lower(), test.get("result").lower()}


def _crashed(test: Element) -> bool:
    return bool(test.find("error")) or "error" in _stated(test)


def _failed(test: Element) -> bool:
    return _crashed(test) or bool(test.find("failure") or _stated(test) & _FAILED)


def _attempt(ran: Element, case: ImportedCase, problems: list[Element], *, failed: bool, crashed: bool) -> Attempt:
    texts = [each.text for each in (*problems, *ran.find(*PRINTED))]
    message = "\n".join(problem.get("message") or problem.text.partition("\n")[0] for problem in problems)
    attempt = Attempt(case, output="\n\n".join(filter(None, texts)) or None, duration_ms=_duration_ms(ran.get("time")))
    attempt.set_passed(not failed, message)
    if failed:
        attempt.fault = Category.RUNTIME_ERROR if crashed else Category.ASSERTION_FAILED
        attempt.error = message if crashed else None
    return attempt


def _duration_ms(seconds: str) -> float | None:
    """Java runners write the time as their locale does: 1,234.5 or 1.234,5."""
    whole, _, fraction = seconds.replace(",", ".").rpartition(".")
    number = measure(f"{whole.replace('.', '')}.{fraction}" if whole else seconds)
    return None if number is None else number * 1000
