"""A refund challenge, and messages in OpenAI's chat format for a team's own agent to send."""

import json

from tests.support.people import ok

CALLS = {"id": "calls", "scorer": {"kind": "tool_calls"}}
OWN = {"id": "own", "scorer": {"kind": "reported"}}
REFUND = {"name": "refund", "parameters": {"type": "object"}}


def refund_case(amount=30, **fields):
    calls = [{"name": "refund", "arguments": {"amount": amount}}]
    return {"input": f"Refund {amount}", "expected": "Done", "expected_calls": calls, **fields}


def tool_call(name, arguments, call_id="c1"):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def asks(name, /, **arguments):
    return {"role": "assistant", "content": None, "tool_calls": [tool_call(name, json.dumps(arguments))]}


def tool_says(text, call_id="c1"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def user_says(text):
    return {"role": "user", "content": text}


def sent_trial(owner, challenge, **step):
    """The trial that one step becomes, once any job has scored it. Its run's id is beside it."""
    begun = owner.begin(challenge)
    ok(owner.send(begun, [{"case": 0, **step}]))
    run = owner.complete(begun)
    run = owner.execute(run["id"]) if run["status"] in ("pending", "running") else run
    return run["steps"][0]["trials"][0] | {"run_id": run["id"]}


def calls_of(trajectory):
    calls = (event for event in trajectory if event["type"] == "tool_call")
    return [(call["name"], call.get("arguments"), call.get("result")) for call in calls]
