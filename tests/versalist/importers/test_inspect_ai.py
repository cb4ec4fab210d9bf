import json
import math

import pytest

from tests.support.imports import (
    FILES,
    eval_members,
    fixture,
    only_run,
    outcome,
    refusal,
    saved,
    traced_usage,
    trials_of,
    zipped,
)
from tests.support.inspect_log import write_log
from versalist import limits
from versalist.formats.importers.archives import ZIP_ZSTANDARD
from versalist.formats.importers.inspect_ai.schema import ModelUsage
from versalist.records import Usage


def log_of(*samples):
    samples = [{"id": number, "epoch": 1, "input": "Q"} | sample for number, sample in enumerate(samples)]
    return {"status": "success", "eval": {"task": "quiz", "model": "local/small"}, "samples": samples}


def in_chunks(log):
    """The entries of an .eval whose samples are folders, two items a chunk, with the messages stored out of order."""
    members = {}
    for name, sample in eval_members(log).items():
        if not name.startswith("samples/"):
            members[name] = sample
            continue
        attachments, text = sample.get("attachments", {}), json.dumps(sample)
        for index, digest in enumerate(attachments):
            text = text.replace(f"attachment://{digest}", f"attachment://{index}")
        shell, folder = json.loads(text) | {"attachments": list(attachments.values())}, name.removesuffix(".json")
        count = len(shell.setdefault("messages", []))
        shell["messages"].reverse()
        for kind in ("messages", "events", "attachments"):
            items = shell.pop(kind, [])
            members |= {f"{folder}/{kind}/{at}.json": items[at : at + 2] for at in range(0, len(items), 2)}
        shell["message_refs"] = [[index - 1, index] for index in range(count, 0, -1)]
        members |= {f"{folder}/sample.json": shell, f"{folder}/skeleton.json": {}, f"{folder}/events/stats.json": {}}
    return dict(reversed(members.items()))


def scored(*values):
    return log_of(*({"scores": {"mark": {"value": value}}} for value in values))


@pytest.mark.parametrize(
    ("key", "result"),
    [
        ("spain", ("failed", "rubric_shortfall", 0)),
        ("crash", ("failed", "runtime_error", 0)),
        ("endless", ("exceeded", "output_limit", 0)),
        ("outage", ("void", "provider_error", None)),
        ("judge-down", ("passed", None, 1)),
    ],
)
def test_whose_fault_an_error_was(key, result):
    assert list(map(outcome, trials_of(only_run(FILES / "inspect.json"), key))) == [result]


def test_scorers_and_the_keys_of_a_dict_become_dimensions():
    run = only_run(FILES / "inspect.json")
    maxima = {dimension.id: dimension.max_score for dimension in run.dimensions}
    assert maxima == {"includes": 1, "model_graded_qa": 1, "style.brief": 1, "style.tone": 1, "style.words": 10}
    assert "style.tone" not in trials_of(run, "spain")[0].verdicts
    assert [trial.number for trial in trials_of(run, "france")] == [1, 2]


def test_the_logs_own_headline_picks_the_main_score(tmp_path):
    log = fixture("inspect.json")
    log["results"]["headline"] = {"scorer": "style", "score": "tone", "metric": "mean"}
    run = only_run(saved(tmp_path, log))
    assert (run.headline.percentage, trials_of(run, "files")[0].score) == (50, 0.5)
    assert outcome(trials_of(run, "judge-down")[0]) == ("void", "unknown", None)


def test_a_spread_is_not_the_headline_whatever_the_order_of_keys(tmp_path):
    log = fixture("inspect.json")
    log["results"]["scores"][0]["metrics"] = {"bootstrap_stderr": {"value": 0.1}, "mean": {"value": 0.25}}
    log["results"].pop("headline", None)
    assert only_run(saved(tmp_path, log)).headline.percentage == 25


def test_commands_tools_and_the_graders_calls():
    [trial] = trials_of(only_run(FILES / "inspect.json"), "files")
    assert trial.trajectory[1:3] == [
        {"type": "command", "command": "echo notes.txt", "exit_code": 0, "output": "notes.txt\n"},
        {"type": "tool_call", "name": "lookup", "status": "completed"},
    ]
    assert (trial.command_count, trial.output, trial.events[-1].type) == (1, "notes.txt", "judge_call")
    assert (trial.usage, traced_usage([trial])) == (Usage(20, 10, 8, 4), Usage(30, 15, 12, 6))


def test_a_failed_calls_request_is_left_out_of_its_error():
    [trial] = trials_of(only_run(FILES / "inspect.json"), "outage")
    assert "The model is unavailable" in trial.error and "X-Auth" not in trial.error


@pytest.mark.parametrize("compression", [0, 8, ZIP_ZSTANDARD])
def test_both_containers_give_the_same_run(tmp_path, compression):
    path = zipped(tmp_path / "renamed.bin", eval_members(fixture("inspect.json")), compression)
    assert only_run(path) == only_run(FILES / "inspect.json")


def test_a_log_still_being_written_is_not_the_finished_one(tmp_path):
    members = eval_members(fixture("inspect.json"))
    members["_journal/start.json"] = {"eval": members.pop("header.json")["eval"]}
    del members["samples/spain_epoch_1.json"]
    run = only_run(zipped(tmp_path / "log.eval", members))
    assert run.ending == "failed" and "The log has no result for 1 planned sample." in run.notes
    assert run.identity != only_run(FILES / "inspect.json").identity


def test_score_values(tmp_path):
    run = only_run(saved(tmp_path, scored("C", "P", "N", "Yes", False, "0.25", math.nan, math.inf, "good", [1])))
    assert [trial.score for trial in run.trials] == [1, 0.5, 0, 1, 0, 0.25, None, None, None, None]


@pytest.mark.parametrize(("values", "most", "scores"), [((7, 2), 10, [7, 2]), ((-1, 0.5), 2, [0, 1.5])])
def test_a_score_outside_0_to_1_gets_a_range_and_a_note(tmp_path, values, most, scores):
    run = only_run(saved(tmp_path, scored(*values)))
    assert (run.max_score, [trial.score for trial in run.trials]) == (most, scores)
    assert "outside 0 to 1" in run.notes[0]


def test_dimensions_past_the_limit_are_left_out_and_counted(tmp_path):
    run = only_run(saved(tmp_path, scored({f"part {number}": 1 for number in range(53)})))
    assert len(run.dimensions) == 50 and "3 scores" in run.notes[0]


@pytest.mark.parametrize(
    ("recorded", "tokens"),
    [
        ({"total_tokens": 150, "input_tokens_cache_read": 30, "input_tokens_cache_write": 10}, (140, 10)),
        ({"total_tokens": 110, "input_tokens_cache_read": 30, "reasoning_tokens": 5}, (100, 10)),
        ({"total_tokens": 160, "input_tokens_cache_read": 30, "reasoning_tokens": 50}, (100, 60)),
        ({"total_tokens": 190, "input_tokens_cache_read": 30, "reasoning_tokens": 50}, (130, 60)),
    ],
)
def test_cached_and_reasoning_tokens_count_once(recorded, tokens):
    usage = ModelUsage(input_tokens=100, output_tokens=10, **recorded).as_usage()
    assert (usage.input_tokens, usage.output_tokens) == tokens


def test_an_older_log_with_steps_and_a_solvers_own_command(tmp_path):
    events = [
        {"event": "step", "action": "begin", "type": "solver"},
        {"event": "subtask", "events": [{"event": "model"}]},
        {"event": "sandbox", "action": "exec", "cmd": "make", "result": 2, "output": "x" * 5000},
        {"event": "step", "action": "begin", "type": "scorer"},
        {"event": "model"},
    ]
    [trial] = only_run(saved(tmp_path, log_of({"events": events}))).trials
    assert [event.type for event in trial.events] == ["model_call", "sandbox_action", "judge_call"]
    assert [(step["exit_code"], len(step["output"])) for step in trial.trajectory] == [(2, 4000)]


def test_awkward_text_is_made_storable(tmp_path):
    samples = [
        {"id": "k" * 300 + end, "input": " ", "output": {"completion": "\0\ud800" + "é" * limits.MB}} for end in "ab"
    ]
    run = only_run(saved(tmp_path, log_of(*samples)))
    output = run.trials[0].output
    assert len(run.cases) == 2 and len(output.encode()) <= limits.TEXT_BYTES
    assert output.startswith("\ufffd\ufffdé") and output.endswith("cut at 1 MB]")


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (log_of(), "holds no samples"),
        (log_of(*({"id": 1, "epoch": epoch} for epoch in range(1025))), "more than 1,024 trials"),
        (log_of({}, {"epoch": "first"}), "samples[1].epoch"),
        (scored(1e9), "cannot be read as points"),
    ],
)
def test_refusals(tmp_path, log, cause):
    assert cause in refusal(saved(tmp_path, log))


@pytest.mark.parametrize("name", ["large.json", "large.eval"])
def test_a_generated_large_log(tmp_path, name):
    cases = write_log(tmp_path / name, 1)
    assert traced_usage(only_run(tmp_path / name).trials).output_tokens == cases * 400


def test_samples_in_chunks_read_as_the_same_run(tmp_path):
    chunked = zipped(tmp_path / "log.eval", in_chunks(fixture("inspect.json")))
    assert only_run(chunked) == only_run(FILES / "inspect.json")


@pytest.mark.parametrize(
    ("entry", "content", "cause"),
    [
        ("sample.json", None, "sample.json is missing"),
        ("messages/0.json", None, "chunk of its messages is missing"),
        ("messages/2.json", None, "messages that the log does not hold"),
        ("events/0.json", {}, "is not a list"),
        ("sample.json", {"id": 0, "input": "Q", "message_refs": [[0, 4]] * 9}, "repeats its messages"),
    ],
)
def test_damaged_chunks_are_refused_by_sample(tmp_path, entry, content, cause):
    members = in_chunks(log_of({"messages": [{"content": "Hi"}] * 4})) | {f"samples/0_epoch_1/{entry}": content}
    message = refusal(zipped(tmp_path / "log.eval", {name: data for name, data in members.items() if data is not None}))
    assert "samples/0_epoch_1" in message and cause in message
