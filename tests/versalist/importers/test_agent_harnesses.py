import shutil

import pytest

from tests.support.imports import FILES, contents, fixture, only_run, outcome, runs, saved, traced_usage
from versalist.formats.importers.atif import read_trajectory
from versalist.records import NO_USAGE, Usage

JOB = FILES / "harbor"
TRIAL = JOB / "greet__try0" / "result.json"
OUTCOMES = [
    ("passed", None, 1),
    ("exceeded", "timeout", 0),
    ("failed", "runtime_error", 0),
    ("void", "provider_error", None),
]


def test_a_harbor_job_is_a_run_for_each_agent():
    oracle, run = runs(JOB)
    assert (oracle.label, oracle.task, oracle.cases[0]) == ("oracle", "chores", run.cases[0])
    assert (run.model_id, run.headline.percentage) == ("local/small", 25)
    assert list(map(outcome, run.trials)) == OUTCOMES
    assert [step["type"] for step in run.trials[0].trajectory] == [
        "message",
        "tool_call",
        "file_change",
        "command",
        "message",
    ]
    assert traced_usage(run.trials[:1]) == run.trials[0].usage == Usage(100, 20, 40, cost_usd=0.5)


@pytest.mark.parametrize("paths", [[JOB / "result.json"], [TRIAL, JOB, JOB / "result.json"], [JOB, TRIAL.parent]])
def test_a_job_is_the_same_however_it_is_named(paths):
    assert runs(*paths) == runs(JOB)


def test_a_job_file_alone_loads_from_its_totals(tmp_path):
    alone, whole = runs(saved(tmp_path, fixture("harbor/result.json")))[1], runs(JOB)[1]
    assert (alone.identity, alone.cases) == (whole.identity, whole.cases)
    assert list(map(outcome, alone.trials)) == OUTCOMES and "4 trials" in alone.notes[0]


def test_a_lone_trial_does_not_pass_for_its_job():
    run = only_run(TRIAL)
    assert run.trials[0].output == "Done" and run.identity != runs(JOB)[1].identity


def test_broken_files_in_a_job_are_named_and_a_verifiers_report_is_no_run(tmp_path):
    job = shutil.copytree(JOB, tmp_path / "job")
    saved(job, "{", "greet__try1/result.json")
    saved(job, "{", "greet__try0/agent/trajectory.json")
    saved(job, (FILES / "junit.xml").read_bytes(), "greet__try1/verifier/junit.xml")
    broken_trial, _, broken_trajectory, run = contents(job)
    assert "cut short" in broken_trial.message and "cut short" in broken_trajectory.message
    assert list(map(outcome, run.trials)) == OUTCOMES


def test_the_trials_own_total_wins_over_its_steps(tmp_path):
    saved(tmp_path, fixture("harbor/greet__try0/agent/trajectory.json"), "agent/trajectory.json")
    trial = fixture("harbor/greet__try0/result.json") | {"agent_result": {"n_input_tokens": 7}}
    assert traced_usage(only_run(saved(tmp_path, trial)).trials) == Usage(7, 20, 40)


def test_a_duration_that_makes_no_sense_is_not_measured(tmp_path):
    endless = {"started_at": "2026-05-01T12:00:00Z", "finished_at": "9999-12-31T23:59:59Z"}
    [trial] = only_run(saved(tmp_path, fixture("harbor/greet__try0/result.json") | {"agent_execution": endless})).trials
    assert (trial.score, trial.duration_ms, [event.latency_ms for event in trial.events]) == (1, None, [None])


def test_a_count_of_commands_that_cannot_be_stored_is_passed_over(tmp_path):
    grid = {"status": "finished", "cells": [{"caseName": "a", "trials": [{"status": "passed", "commands": 2**31}]}]}
    assert only_run(saved(tmp_path, grid)).trials[0].command_count == 0


def test_a_continued_trajectory_is_read_once(tmp_path):
    step = {
        "source": "agent",
        "message": [{"type": "text", "text": "Look"}, {"type": "image"}],
        "metrics": {"prompt_tokens": 2},
    }
    saved(
        tmp_path, {"steps": [step | {"is_copied_context": True}, step], "continued_trajectory_ref": "a.json"}, "b.json"
    )
    activity = read_trajectory(saved(tmp_path, {"steps": [step], "continued_trajectory_ref": "b.json"}, "a.json"))
    assert [step["text"] for step in activity.trajectory] == ["Look\n[image]"] * 2
    assert activity.agent_usage == Usage(4)


def test_terminal_bench(tmp_path):
    saved(tmp_path, fixture("terminal-bench.json"))
    saved(tmp_path, {"agent_name": "shell-agent", "model_name": "local/small"}, "run_metadata.json")
    saved(tmp_path, "not JSON", "greet/agent-logs/response.json")
    run = only_run(tmp_path)
    assert (run.model_id, run.label, run.headline.percentage) == ("local/small", "shell-agent", 25)
    assert list(map(outcome, run.trials)) == [
        ("failed", "assertion_failed", 0),
        ("passed", None, 1),
        ("failed", "runtime_error", 0),
        ("void", "unknown", None),
    ]
    assert [trial.usage for trial in run.trials[:2]] == [NO_USAGE, Usage(9, 3)]


def test_anpord():
    run, other = runs(FILES / "anpord.json")
    assert (run.model_id, other.model_id, run.cases) == ("small", "large", other.cases)
    assert (run.ending, run.error, run.headline.percentage) == ("failed", "The sandbox went away", 50)
    assert [trial.status for trial in run.trials] == ["passed", "exceeded", "void", "void"]
    assert (run.trials[0].command_count, run.trials[2].void_fields) == (3, ["exitCode"])
    assert [step["type"] for step in run.trials[0].trajectory] == ["command", "tool_call", "file_change", "message"]
