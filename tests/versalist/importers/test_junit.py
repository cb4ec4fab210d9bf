import pytest

from tests.support.imports import FILES, only_run, refusal, saved


def test_outcomes_times_and_skips():
    run = only_run(FILES / "junit.xml")
    assert [(run.cases[trial.position].key, trial.category, trial.duration_ms) for trial in run.trials] == [
        ("Cart.adds #2", None, 1_234_500),
        ("Cart.loads", "assertion_failed", None),
        ("Cart.loads", None, None),
        ("Cart.saves", "runtime_error", None),
        ("Cart.sums", "assertion_failed", 500),
    ]
    assert (run.task, run.skipped_count, run.headline.percentage) == ("Café tests", 2, 50)


def test_one_name_in_two_suites_keeps_its_keys_in_any_order(tmp_path):
    suites = [f'<testsuite name="app.{name}"><testcase name="opens"/></testsuite>' for name in ("phone", "desk")]
    for order in (suites, suites[::-1]):
        run = only_run(saved(tmp_path, f"<testsuites>{''.join(order)}</testsuites>"))
        assert (run.task, [case.key for case in run.cases]) == ("app", ["opens (app.desk)", "opens (app.phone)"])


def test_a_suite_that_crashed_stays_in_the_denominator(tmp_path):
    run = only_run(saved(tmp_path, '<testsuite name="a"><error message="No module"/><testcase name="b"/></testsuite>'))
    assert [trial.score for trial in run.trials] == [0, 1]


def test_the_declared_encoding_holds(tmp_path):
    text = (FILES / "junit.xml").read_text().replace("UTF-8", "UTF-16")
    assert only_run(saved(tmp_path, text.encode("utf-16"))) == only_run(FILES / "junit.xml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "entities"),
        ("<testsuite><testcase name='a'/>", "cut short"),
        ("<testsuite>\n</testcase>", "Line 2 is not valid XML"),
        ("<testsuite>" * 201, "nested more than 200"),
        ("<testsuite><testcase><skipped/></testcase></testsuite>", "No test in this report ran"),
        ("<?xml version='1.0' encoding='klingon'?><testsuite/>", "encoding"),
        ("<testsuite>" + "<testcase/>" * 100_001, "more than 100,000 cases"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(tmp_path, text, cause):
    assert cause in refusal(saved(tmp_path, text, "report.xml"))


def test_a_report_that_counts_no_failures_claims_no_passes(tmp_path):
    report = '<testsuite name="a" tests="1"><testcase name="b"><failure/></testcase></testsuite>'
    assert only_run(saved(tmp_path, report)).headline is None
