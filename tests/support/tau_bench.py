"""tau-bench's 200 airline conversations, sent through the run protocol as their own runner would send them."""

import json

from tests.support.people import ok

TRIALS = 4
REWARD = {"id": "reward", "label": "Reward", "scorer": {"kind": "reported"}}


def conversations(path):
    return json.loads(path.read_bytes())


def challenge_of(recorded, dimensions=(REWARD,)):
    """The body for POST /api/challenges. A task's actions are its expected calls."""
    tasks = {each["task_id"]: each["info"]["task"] for each in recorded}
    called = {call["function"]["name"] for each in recorded for m in each["traj"] for call in m.get("tool_calls") or ()}
    cases = [
        {
            "key": f"task-{number}",
            "input": task["instruction"],
            "expected_calls": [{"name": each["name"], "arguments": each["kwargs"]} for each in task["actions"]],
        }
        for number, task in sorted(tasks.items())
    ]
    names = called | {call["name"] for case in cases for call in case["expected_calls"]}
    tools = [{"name": name} for name in sorted(names)]
    return {"slug": "tau-airline", "tools": tools, "dimensions": list(dimensions), "cases": cases}


def steps_of(recorded, begun):
    ids = {case["key"]: case["gold_item_id"] for case in begun["cases"]}
    return [
        {
            "gold_item_id": ids[f"task-{each['task_id']}"],
            "trial": each["trial"] + 1,
            "messages": each["traj"],
            "scores": {"reward": each["reward"]},
        }
        for each in recorded
    ]


def send_conversations(caller, path):
    """Returns the finished run. `caller` is one of `tests.support.people`."""
    recorded = conversations(path)
    challenge = ok(caller.post("/api/challenges", challenge_of(recorded)))
    begun = caller.begin(challenge, model_id="gpt-4o", trials=TRIALS)
    ok(caller.send(begun, steps_of(recorded, begun)))
    return caller.complete(begun)
