"""How files become runs: which are the same, which is the baseline, and how many trials they hold."""

import pytest

from tests.support.imports import saved


def report(folder, name, failing, stamp=""):
    tests = "".join(f'<testcase name="t{n}">{"<failure/>" * (n < failing)}</testcase>' for n in range(10))
    return saved(folder, f'<testsuite name="s" timestamp="{stamp}">{tests}</testsuite>', name)


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        (("after.xml", "2026-01-02T00:00:00"), ("before.xml", "2026-01-01T00:00:00")),
        (("old.xml", "2026-01-02T00:00:00"), ("new.xml", "2026-01-01T00:00:00")),
        (("after.xml", ""), ("before.xml", "")),
        (("junit-candidate.xml", "2026-01-01T00:00:00"), ("junit-main.xml", "")),
    ],
)
def test_the_earlier_of_two_uploads_is_the_baseline(owner, tmp_path, later, earlier):
    files = report(tmp_path, later[0], 1, later[1]), report(tmp_path, earlier[0], 9, earlier[1])
    with files[0].open("rb") as first, files[1].open("rb") as second:
        pair = owner.submit("/import", files=[first, second], visibility="workspace").context["pair"]
    assert [owner.compare(*pair)[name] for name in ("verdict", "delta")] == ["improved", 80]


def test_reports_with_the_same_verdicts_and_other_messages_are_two_runs(owner, tmp_path):
    text = '<testsuite name="s"><testcase name="t"><failure message="got {}"/></testcase></testsuite>'
    runs = [owner.upload(saved(tmp_path, text.format(got), "a.xml"))[0].run for got in (1, 2, 1)]
    assert [run["created"] for run in runs] == [True, True, False]


def test_a_test_that_passed_on_a_rerun_is_flaky(owner, tmp_path):
    text = '<testsuite name="s"><testcase name="a"><flakyFailure/></testcase><testcase name="b"/></testsuite>'
    run = owner.upload(saved(tmp_path, text, "a.xml"))[0].run
    assert [run[name] for name in ("status", "flaky_step_count", "score_percentage")] == ["completed", 1, 75]
    assert [len(step["trials"]) for step in owner.episode(run["id"])["steps"]] == [2, 1]


def test_a_log_with_32_epochs_is_imported(owner, tmp_path):
    samples = [
        {"id": case, "epoch": epoch, "input": "q", "scores": {"match": {"value": "C" if epoch <= 8 * case else "I"}}}
        for case in (1, 2)
        for epoch in range(1, 33)
    ]
    log = {"status": "success", "eval": {"task": "t", "model": "m"}, "samples": samples}
    run = owner.upload(saved(tmp_path, log))[0].run
    assert (run["trials"], run["score_percentage"], run["pass_rates"]["pass_at_k"]) == (32, 37.5, 1)
    assert "8 of 32 passed" in owner.page(f"/runs/{run['id']}", step=1)
    owner.page(f"/runs/{run['id']}/steps/1/trials")
