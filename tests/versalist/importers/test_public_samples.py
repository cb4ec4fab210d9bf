import json
from collections import Counter

import pytest

from tests.support.imports import contents, only_run, runs, traced_usage
from tests.support.needs import sample
from versalist.formats.importers.atif import read_trajectory
from versalist.formats.importers.read_results import TraceFile


def expected(prefix):
    entries = json.loads(sample("expected.json").read_text())
    found = [(sample(name), entry) for name, entry in entries.items() if name.startswith(prefix)]
    assert found
    return found


def mean_score(run):
    return sum(trial.score for trial in run.trials) / len(run.trials)


def passes(run):
    return sum(trial.status == "passed" for trial in run.trials)


def test_each_sample_holds_its_number_of_runs_and_each_run_its_own_identity():
    total = 0
    for path, entry in expected(("inspect", "promptfoo", "harbor", "junit", "otlp")):
        assert len(runs(path)) == entry["runs"], path
        total += entry["runs"] * (entry.get("kind") != "harbor-trial")
    assert len({run.identity for run in runs(sample(""))}) == total


def test_inspect_logs():
    for path, entry in expected("inspect"):
        run, recorded, counted = only_run(path), entry["recorded"], entry["counted"]
        assert (run.task, run.model_id) == (recorded["task"], recorded["model"])
        assert run.ending == {"success": "finished", "cancelled": "cancelled"}[recorded["status"]]
        assert (len(run.cases), len(run.trials)) == (counted["cases"], counted["sample_records"])
        assert (
            sum(step["type"] == "tool_call" for trial in run.trials for step in trial.trajectory)
            == counted["tool_calls"]
        )
        usage = traced_usage(run.trials)
        assert usage.input_tokens == recorded["input_tokens"]
        assert (usage.input_tokens and usage.input_tokens + usage.output_tokens) == recorded["total_tokens"]
        for scorer, metrics in recorded["scorers"].items():
            assert mean_score(run) == pytest.approx(counted["mean_0_to_1"][scorer])
            assert run.headline.percentage == pytest.approx(100 * metrics["accuracy"])
        if not recorded["scorers"]:
            assert [trial.status for trial in run.trials] == ["void"]


def test_two_logs_of_one_task_pair_up():
    [(path, entry)] = expected("inspect/popularity_gpt-5")
    pair = entry["counted"]["pair"]
    this, other = only_run(path), only_run(sample(pair["with"]))
    assert (this.task, this.cases, this.dimensions) == (other.task, other.cases, other.dimensions)
    gaps = Counter(left.score - right.score for left, right in zip(this.trials, other.trials, strict=True))
    assert gaps == {1: pair["this_higher"], -1: pair["other_higher"], 0: pair["tied"]}


def test_promptfoo_outputs():
    for path, entry in expected("promptfoo"):
        found, recorded, counted = runs(path), entry["recorded"], entry["counted"]
        for run, own, column in zip(found, recorded["columns"], counted["columns"], strict=True):
            assert (run.model_id, run.label) == (own["provider"], own["prompt_label_start"])
            assert (len(run.cases), len(run.trials), passes(run)) == (
                counted["cases"],
                column["results"],
                own["passed"],
            )
            assert mean_score(run) == pytest.approx(column["mean_score"])
            assert sum(trial.usage.output_tokens or 0 for trial in run.trials) == own["output_tokens"]
            assert run.cases == found[0].cases
        trials = [trial for run in found for trial in run.trials]
        assert sum(trial.error is not None for trial in trials) == counted["errored_results"]
        judges = [event.usage for trial in trials for event in trial.events if event.type == "judge_call"]
        assert sum(usage.input_tokens + usage.output_tokens for usage in judges) == (
            recorded["grader_total_tokens"] or 0
        )


def test_named_scores_in_snake_case_become_dimensions():
    run = runs(sample("promptfoo/retrieval_three-providers_v2.json"))[1]
    assert {"MRR", "Precision", "Recall", "F1"} <= {dimension.id for dimension in run.dimensions}
    assert all(trial.verdicts["python"].score == trial.score for trial in run.trials)


def test_a_harbor_job_and_its_trial_are_one_run():
    [(path, entry)] = expected("harbor/job/bl_")
    run, recorded = only_run(path), entry["recorded"]
    assert run.identity == only_run(sample("harbor/job"), sample("harbor/job/result.json"), path).identity
    assert (run.cases[0].key, run.label) == (recorded["task"], recorded["agent"])
    assert run.model_id.endswith(recorded["model"]) and mean_score(run) == recorded["rewards"]["reward"]
    usage = traced_usage(run.trials)
    assert all(getattr(usage, name) == recorded[name] for name in ("input_tokens", "cached_tokens", "output_tokens"))


def test_terminal_bench():
    [(path, entry)] = expected("harbor/terminal-bench")
    run, counted = only_run(path), entry["counted"]
    assert (len(run.cases), len(run.trials)) == (counted["cases"], counted["trials"])
    assert (passes(run), run.headline.percentage) == (
        entry["recorded"]["n_resolved"],
        100 * entry["recorded"]["accuracy"],
    )
    assert sum(trial.score is None for trial in run.trials) == counted["trials_without_verdict"]
    usage = traced_usage(run.trials)
    assert (usage.input_tokens, usage.output_tokens) == (counted["input_tokens"], counted["output_tokens"])


def test_a_lone_trajectory():
    [(path, entry)] = expected("harbor/openhands")
    [skipped], activity = contents(path), read_trajectory(path)
    assert "holds no score" in skipped.reason and not skipped.quiet
    assert sum(step["type"] == "tool_call" for step in activity.trajectory) == entry["counted"]["tool_calls"]
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        assert getattr(activity.agent_usage, name) == pytest.approx(entry["recorded"][name])


def test_junit_reports():
    for path, entry in expected("junit"):
        run, counted = only_run(path), entry["counted"]
        categories = Counter(trial.category for trial in run.trials)
        assert (len(run.cases), run.skipped_count) == (counted["cases"] - counted["skipped"], counted["skipped"])
        assert categories == Counter(
            {None: counted["passed"], "assertion_failed": counted["failed"], "runtime_error": counted["errored"]}
        )


def test_traces_are_recognised():
    for path, _ in expected("otlp"):
        assert contents(path) == [TraceFile(path)]
