import json

import pytest

from tests.support.cli import versalist
from tests.support.local import as_json, refusal


def scored(project, score, *, agent="true", verifier="true"):
    run_id = json.loads(versalist("run", "--command", agent, "--json", cwd=project).stdout)["run_id"]
    versalist("evaluate", "--run", run_id, "--command", verifier, "--score", score, cwd=project)
    return run_id


def compare(baseline, candidate):
    return "compare", "--baseline", baseline, "--candidate", candidate


@pytest.mark.parametrize(
    ("before", "after", "options", "decision", "delta", "gate_passed"),
    [
        (0, 100, [], "improved", 100, True),
        (80, 80, [], "unchanged", 0, True),
        (80, 80, ["--min-delta", 1], "unchanged", 0, False),
        (80, 84.99, ["--min-delta", 5], "below_threshold", 4.99, False),
        (0.1, 0.3, ["--min-delta", 0.2], "improved", 0.2, True),
        (80, 79.9, [], "regressed", -0.1, False),
    ],
)
def test_decisions(tmp_path, before, after, options, decision, delta, gate_passed):
    arguments = compare(scored(tmp_path, before), scored(tmp_path, after))
    result = as_json(*arguments, *options, cwd=tmp_path, exits=0 if gate_passed else 1)

    assert (result["decision"], result["delta"], result["gate_passed"]) == (decision, delta, gate_passed)
    assert (result["baseline"]["score"], result["candidate"]["score"]) == (before, after)


@pytest.mark.parametrize(
    ("agent", "reason"),
    [("echo ok; exit 1", "agent command did not succeed"), ("echo wrong", "did not pass the verifier")],
)
def test_a_failed_candidate_never_passes_the_gate(tmp_path, agent, reason):
    verifier = 'grep -q ok "$VERSALIST_RUN_STDOUT"'
    baseline = scored(tmp_path, 10, verifier=verifier)
    scored(tmp_path, 90, agent=agent, verifier=verifier)

    result = versalist(*compare(baseline, "latest"), cwd=tmp_path)

    assert result.returncode == 1
    assert "improved (+80)" in result.stdout
    assert reason in result.stdout


def test_the_latest_evaluations_must_share_a_verifier(tmp_path):
    baseline, candidate = scored(tmp_path, 10), scored(tmp_path, 20, verifier="exit 0")
    assert refusal(*compare(baseline, candidate), cwd=tmp_path)["code"] == "VERIFIER_MISMATCH"

    as_json("evaluate", "--run", candidate, "--command", "true", cwd=tmp_path)
    assert as_json(*compare(baseline, candidate), cwd=tmp_path)["delta"] == 90


def test_a_run_must_be_evaluated(tmp_path):
    baseline = scored(tmp_path, 10)
    as_json("run", "--command", "true", cwd=tmp_path)
    assert refusal(*compare(baseline, "latest"), cwd=tmp_path)["code"] == "NOT_EVALUATED"


@pytest.mark.parametrize(
    "damage", [{"score": float("nan")}, {"score": 101}, {"score": "90"}, {"score": True}, {"status": "fine"}]
)
def test_a_damaged_evaluation_is_reported(tmp_path, damage):
    run_id = scored(tmp_path, 10)
    (record,) = tmp_path.glob(".versalist/runs/*/evaluations/*/evaluation.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | damage))
    assert refusal(*compare(run_id, run_id), cwd=tmp_path)["code"] == "DAMAGED_RECORD"


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare"],
        [*compare("a", "b"), "--unknown"],
        [*compare("a", "b"), "--min-delta", "nan"],
        [*compare("a", "b"), "--min-delta", "-1"],
        compare("../a", "b"),
    ],
)
def test_usage_errors_exit_1(tmp_path, arguments):
    result = versalist(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert refusal(*arguments, cwd=tmp_path)["message"] in result.stderr


def test_a_baseline_that_was_interrupted_proves_nothing(tmp_path):
    baseline = scored(tmp_path, 0, agent="kill -INT $PPID; sleep 5")
    result = as_json(*compare(baseline, scored(tmp_path, 90)), cwd=tmp_path, exits=1)
    assert result["gate_failures"] == ["the baseline's agent command was interrupted"]
