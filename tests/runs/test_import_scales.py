"""The direction and range of imported scores, which their files do not record."""

import json
import re

import pytest

from catalog.models import Challenge
from runs.models import Run
from tests.support.imports import saved
from tests.support.needs import sample
from tests.support.people import ok
from tests.support.scored_logs import CRASH, rising_rate, scored_log

pytestmark = pytest.mark.once

RATE = "hallucination_rate"


def upload(caller, *paths, **fields):
    files = [path.open("rb") for path in paths]
    reply = caller.submit("/import", files=files, **({"visibility": "workspace"} | fields))
    for file in files:
        file.close()
    return [result.run or result.problem.message for _, result in reply.context["results"]], reply.text


def imported(caller, *paths, **fields):
    return upload(caller, *paths, **fields)[0]


def state(caller, *runs, **statements):
    return caller.post("/api/v1/imports/scales", {"episode_ids": [str(run["id"]) for run in runs], **statements})


def verdict(caller, old, new):
    comparison = caller.compare(old, new)
    return comparison["verdict"], comparison["delta"]


def ranked(caller, run):
    page = caller.page(f"/challenges/{run['challenge_id']}/leaderboard", version=run["challenge_version"])
    return [float(each) for each in re.findall(r"<b>([\d.]+)%</b>", page)]


def results(caller, run):
    found = caller.episode(run["id"])
    return [found[name] for name in ("score_percentage", "total_score", "diagnosis", "steps", "provenance")]


def test_a_rising_rate_has_no_verdict_and_no_rank_until_it_is_settled(owner, tmp_path):
    (old, new), page = upload(owner, *rising_rate(tmp_path))
    assert ("Lower is better</button>" in page, old["score_percentage"], new["score_percentage"]) == (True, 10, 60)
    assert verdict(owner, old, new) == verdict(owner, new, old) == ("incomparable", None)
    assert f"--lower-is-better {RATE}" in owner.compare(old, new)["summary"]
    assert (ranked(owner, old), new["dimension_scores"][0]["better"]) == ([], None)
    history = owner.get("/episodes")
    assert (history.text.count("direction not settled"), history.context["trend"]) == (2, None)
    shown = owner.page(f"/runs/{new['id']}", step=1)
    assert [words in shown for words in ("points lost", 'class="outcome passed"><', "Measured")] == [False, False, True]


@pytest.mark.parametrize(("better", "expected"), [("lower", ("regressed", -50)), ("higher", ("improved", 50))])
def test_settling_decides_the_comparison_and_changes_no_run(owner, teammate, tmp_path, better, expected):
    before, after = rising_rate(tmp_path)
    (old,), (new,) = imported(teammate, before), imported(owner, after)
    was = [results(owner, run) for run in (old, new)]
    reply = owner.submit(f"/import/scales?run={old['id']}&run={new['id']}", **{f"better-{RATE}": better})
    assert reply.url == f"/compare?baseline={old['id']}&candidate={new['id']}"
    assert verdict(teammate, old, new) == expected
    (dimension,) = owner.compare(old, new)["dimensions"]
    assert [dimension[name] for name in ("baseline", "candidate", "better")] == [10, 60, better]
    assert [results(owner, run) for run in (old, new)] == was
    assert ranked(owner, old) == {"lower": [], "higher": [60, 10]}[better]
    assert "Lower is better</button>" not in owner.page(reply.url)


def test_later_imports_are_scored_as_it_was_settled(owner, teammate, tmp_path):
    before, after = rising_rate(tmp_path)
    (old,), (new,) = imported(owner, before, lower_is_better=RATE), imported(teammate, after)
    assert (ranked(owner, new), new["score_caveat"], verdict(owner, old, new)) == ([90, 40], None, ("regressed", -50))
    assert [new["dimension_scores"][0]["percentage"], new["public_outcomes"]["wrong"]] == [60, 12]


def test_importing_a_file_again_with_a_direction_settles_it(owner, tmp_path):
    files = rising_rate(tmp_path)
    old, new = imported(owner, *files)
    (again,) = imported(owner, files[1], lower_is_better=RATE)
    assert [again[name] for name in ("created", "score_percentage", "replay_of")] == [True, 40, new["id"]]
    assert verdict(owner, old, again) == verdict(owner, old, new) == ("regressed", -50)
    assert owner.compare(old, again)["notices"] == []
    assert imported(owner, files[1])[0]["id"] == imported(owner, files[1], lower_is_better=RATE)[0]["id"] == again["id"]
    earlier = owner.page(f"/runs/{new['id']}")
    assert f"/runs/{again['id']}" in earlier and f"stated that lower is better for “{RATE}”." in earlier


def test_higher_is_better_settles_the_runs_that_are_there(owner, tmp_path):
    files = rising_rate(tmp_path, "non_toxic")
    old, new = imported(owner, *files)
    assert verdict(owner, old, new) == ("incomparable", None)
    assert imported(owner, files[0], higher_is_better="non_toxic")[0]["id"] == old["id"]
    assert verdict(owner, old, new) == ("improved", 50)


def test_a_stored_run_is_scored_again_as_its_file_would_be(owner, teammate, tmp_path):
    file = scored_log(tmp_path, "a", error_rate=[0, 0.25, 1, CRASH, "unreadable"])
    (run,) = imported(owner, file)
    assert owner.submit(f"/runs/{run['id']}/restate").status_code == 409
    ok(state(teammate, run, lower_is_better=["error_rate"]))
    assert teammate.submit(f"/runs/{run['id']}/restate").status_code == 403
    (link,) = {owner.submit(f"/runs/{run['id']}/restate").url for _ in range(2)}
    again, (fresh,) = owner.episode(link.removeprefix("/runs/")), imported(teammate, file)
    for found in (again, teammate.episode(fresh["id"])):
        trials = [(trial["status"], trial["score"]) for step in found["steps"] for trial in step["trials"]]
        assert trials == [("passed", 1), ("failed", 0.75), ("failed", 0), ("failed", 0), ("void", None)]
        assert (found["steps"][0]["agent_output"], found["partial_score_percentage"]) == ("Answer 1", 43.8)
    traces = [owner.trace(each["id"]) for each in (run, again)]
    assert (traces[0]["summary"], len(traces[0]["events"])) == (traces[1]["summary"], len(traces[1]["events"]))
    assert traces[1]["summary"]["total_tokens"] == 50
    assert str(imported(owner, file)[0]["id"]) == again["id"]


@pytest.mark.parametrize("first", [{}, {"lower_is_better": "toxicity"}])
def test_a_crash_is_never_a_gain_where_lower_is_better(owner, tmp_path, first):
    files = scored_log(tmp_path, "a", toxicity=[0.2] * 8), scored_log(tmp_path, "b", toxicity=[CRASH] * 8)
    old, new = imported(owner, *files, **first)
    ok(state(owner, old, lower_is_better=["toxicity"]))
    assert verdict(owner, old, new) == ("regressed", -80)
    ok(state(owner, old, higher_is_better=["toxicity"]))
    assert verdict(owner, old, new) == ("regressed", -20)


def test_a_second_score_holds_up_the_verdict_and_not_the_rank(owner, tmp_path):
    old, new = imported(owner, *(scored_log(tmp_path, f"{n}", accuracy=[n] * 8, toxicity=[n / 2] * 8) for n in (0, 1)))
    assert (verdict(owner, old, new), ranked(owner, new)) == (("incomparable", None), [100, 0])
    ok(state(owner, new, lower_is_better=["toxicity"]))
    assert (verdict(owner, old, new), ranked(owner, new)) == (("improved", 100), [100, 0])
    assert [each["change"] for each in owner.compare(old, new)["dimensions"]] == ["win", "loss"]


def promptfoo_output(folder, name, score, metric=None, success=True):
    parts = [{"pass": success, "score": score, "assertion": {"type": "latency", "metric": metric}}]
    row = {"success": success, "score": score, "gradingResult": {"pass": success, "componentResults": parts}}
    rows = [row | {"id": f"{name}{n}", "promptIdx": 0, "testIdx": n, "vars": {"n": n}} for n in range(8)]
    return saved(folder, "\n".join(map(json.dumps, rows)), f"{name}.jsonl")


def test_promptfoos_mean_follows_its_metrics_and_its_verdicts_stay(owner, tmp_path):
    files = [promptfoo_output(tmp_path, name, score, "Toxicity") for name, score in (("a", 0.1), ("b", 0.4))]
    old, new = imported(owner, *files)
    assert (verdict(owner, old, new), ranked(owner, new)) == (("incomparable", None), [])
    (again,) = imported(owner, files[1], lower_is_better="Toxicity")
    assert verdict(owner, old, new) == verdict(owner, old, again) == ("regressed", -30)
    assert (again["score_percentage"], again["public_outcomes"]["passed"]) == (60, 8)


def test_promptfoos_own_latency_assertion_raises_no_question(owner, tmp_path):
    old, new = imported(owner, promptfoo_output(tmp_path, "a", 0, success=False), promptfoo_output(tmp_path, "b", 1))
    assert verdict(owner, old, new) == ("improved", 100)


def test_a_stated_range_lets_promptfoos_score_count(owner, tmp_path):
    files = promptfoo_output(tmp_path, "a", 1), promptfoo_output(tmp_path, "b", 7)
    old, new = imported(owner, *files, ranges="score=0..10, latency=0..10")
    assert ([old["score_percentage"], new["score_percentage"]], new["source"]["notes"]) == ([10, 70], [])


@pytest.mark.parametrize(
    ("scores", "bounds", "percentages"),
    [
        ((5, 6), [0, 10], [50, 60]),
        ((2, 4), [1, 5], [25, 75]),
        ((-2, 7), [-10, 10], [40, 85]),
        ((0.5, 1), [0, 4], [12.5, 25]),
    ],
)
def test_both_runs_share_a_stated_range(owner, teammate, tmp_path, scores, bounds, percentages):
    files = [scored_log(tmp_path, f"{score}", judge=[score] * 8) for score in scores]
    old, new = imported(owner, *files)
    ok(state(owner, old, ranges={"judge": bounds}))
    comparison = owner.compare(old, new)
    assert [comparison[side]["paired_percentage"] for side in ("baseline", "candidate")] == percentages
    assert [comparison["cases"][0][f"{side}_score"] for side in ("baseline", "candidate")] == percentages
    later = imported(teammate, *files)
    assert [(run["score_percentage"], run["source"]["notes"]) for run in later] == [(each, []) for each in percentages]
    assert verdict(owner, old, later[1]) == ("improved", percentages[1] - percentages[0])


def test_the_page_states_a_range_and_keeps_what_it_refuses(owner, tmp_path):
    old, new = imported(owner, *(scored_log(tmp_path, f"{score}", judge=[score] * 8) for score in (5, 6)))
    assert "--range judge=LOW..HIGH" in owner.compare(old, new)["summary"]
    path = f"/import/scales?run={old['id']}&run={new['id']}"
    refused = owner.submit(path, **{"lowest-judge": 1, "highest-judge": 5.5}).text
    assert "has the value 6, which is outside" in refused and 'value="5.5"' in refused
    owner.submit(path, **{"better-judge": "higher", "highest-judge": 20})
    assert verdict(owner, old, new) == ("improved", 5)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ranges": "judge=0..5"}, "has the value 6, which is outside its stated range of 0 to 5"),
        ({"ranges": "judge=5..5"}, "from a lower value to a higher one"),
        ({"ranges": "judge"}, "NAME=LOW..HIGH"),
        ({"lower_is_better": "judge", "higher_is_better": "judge"}, "cannot both be better"),
    ],
)
def test_a_statement_that_cannot_hold_stores_nothing(owner, tmp_path, fields, cause):
    assert cause in upload(owner, scored_log(tmp_path, "a", judge=[2, 6]), **fields)[1]
    assert [Run.objects.count(), Challenge.objects.count()] == [0, 0]


def test_a_refused_import_leaves_the_earlier_run_as_the_files_own(owner, tmp_path):
    file = scored_log(tmp_path, "a", judge=[2, 6])
    (run,) = imported(owner, file)
    assert "outside" in imported(owner, file, ranges="judge=0..5", lower_is_better="judge")[0]
    assert imported(owner, file) == [run | {"created": False}]


def test_a_name_must_be_that_of_some_files_score(owner, tmp_path):
    files = scored_log(tmp_path, "a", wer=[0.1]), scored_log(tmp_path, "b", task="other", match=[1])
    runs, page = upload(owner, *files, lower_is_better="wer")
    assert ([run["score_percentage"] for run in runs], "No score is named" in page) == ([90, 100], False)
    assert "No score is named “cer”. The scores are “wer”" in upload(owner, files[0], lower_is_better="cer")[1]
    assert state(owner, runs[0], lower_is_better=["cer"]).status_code == 400


def test_who_may_state_and_restate(owner, teammate, admin, viewer, stranger, tmp_path):
    before, after = rising_rate(tmp_path)
    (run,) = imported(owner, before, visibility="public")
    assert "Lower is better</button>" not in viewer.page(f"/runs/{run['id']}")
    lower = [state(each, run, lower_is_better=[RATE]).status_code for each in (viewer, stranger, teammate, owner)]
    assert lower == [403, 403, 200, 200]
    assert [state(each, run, higher_is_better=[RATE]).status_code for each in (owner, admin)] == [403, 200]
    assert owner.submit("/import", files=[after.open("rb")], visibility="workspace", lower_is_better=RATE).text.count(
        "Someone else has stated another direction"
    )
    assert admin.page("/company/audit", format="csv").count("challenge.scales_stated") == 2


def test_a_private_import_is_settled_by_its_owner_alone(owner, admin, tmp_path):
    before, after = rising_rate(tmp_path)
    (old,), (new,) = imported(owner, before, visibility="private"), imported(owner, after, higher_is_better=RATE)
    assert [state(each, old, lower_is_better=[RATE]).status_code for each in (admin, owner)] == [404, 200]
    assert verdict(owner, old, new) == ("incomparable", None)
    ok(state(owner, old, new, lower_is_better=[RATE]))
    assert verdict(owner, old, new) == ("regressed", -50)


def test_a_hosted_run_takes_no_statement(runner):
    assert state(runner, runner.run(runner.challenge()), lower_is_better=["correct"]).status_code == 400


def test_the_logs_that_inspect_wrote(owner):
    old, new = imported(owner, *(sample(f"../field/results/hallucination_{each}.json") for each in ("before", "after")))
    assert verdict(owner, old, new) == ("incomparable", None)
    ok(state(owner, old, new, lower_is_better=[RATE]))
    assert verdict(owner, old, new) == ("regressed", -50)


def test_the_command_line_settles_it_and_never_passes_the_gate(account, tmp_path):
    after, before = rising_rate(tmp_path)[::-1]
    first = account.cli("import", after, before)
    old, new = first.stdout.partition("compare?baseline=")[2].strip().split("&candidate=")
    assert (first.returncode, first.stderr.count(f"--lower-is-better {RATE}")) == (0, 1)
    unsettled, settled = account.cli("compare", old, new), account.cli("compare", old, new, "--lower-is-better", RATE)
    assert (unsettled.returncode, unsettled.stdout.startswith("No verdict yet.")) == (1, True)
    assert (settled.returncode, settled.stdout.startswith("The candidate is worse by 50 points")) == (1, True)
    again = json.loads(
        account.cli("import", before, "--lower-is-better", RATE, "--range", f"{RATE}=0..2", "--json").stdout
    )
    assert [(run["created"], run["score_percentage"]) for run in again["runs"]] == [(True, 95)]
    misspelt = account.cli("import", before, "--lower-is-better", "rate")
    assert (misspelt.returncode, "No score is named" in misspelt.stderr) == (1, True)
