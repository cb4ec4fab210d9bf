"""As markers.py, for a challenge with tools, turns, state, a `python` scorer and a played user."""

import json
import uuid

from catalog.models import Case
from corpus.models import Payload
from tests.support.agents import serve
from tests.support.chats import CALLS, asks, says, tool_says, user_says
from tests.support.governance import API
from tests.support.model_server import Says
from tests.support.people import ok

_SAID = ("ANSWER", "ARGUMENT", "RESULT", "TOOL_NAME", "FINAL_STATE", "PLAYED_USER", "REASON", "EXCEPTION")
_WRITTEN = ("INPUT", "TURN", "VARIABLE", "FIRST_STATE", "EXPECTED_ARGUMENT", "CANNED", "CASE_TOOL")

# A marker is whose it is, a colon, what it stands in, and a semicolon. No source holds one whole.
OWNERS_ONLY = tuple(f"OPEN:{name};" for name in (*_SAID, "REPORTED"))
CASE_TEXT = tuple(f"OPEN:{name};" for name in _WRITTEN)
PRIVATE_CASE = tuple(f"HIDDEN:{name};" for name in _WRITTEN)
CREDENTIAL = "OPEN:CREDENTIAL;"
NEVER_STORED = (*(f"HIDDEN:{name};" for name in _SAID), CREDENTIAL)

TOOLS_SOURCE = """
def refund(note, state, login=None):
    whose = note.partition(":")[0]
    state["left"] = {"deep": [whose + ":FINAL_STATE;"], "login": login}
    if state["breaks"] == "tool":
        raise ValueError(whose + ":EXCEPTION;")
    return whose + ":RESULT;"
"""
SCORER = """
def score(case, attempt):
    whose = case.input.partition(":")[0]
    if "scorer" in case.input:
        raise ValueError(whose + ":EXCEPTION;")
    return 0, whose + ":REASON;"
"""


def marked_case(whose, breaks):
    return {
        "key": f"{whose}-{breaks}",
        "private": whose == "HIDDEN",
        "input": f"{whose}:INPUT; {breaks}",
        "turns": [f"{whose}:TURN;"],
        "vars": {"v": f"{whose}:VARIABLE;"},
        "state": {"first": f"{whose}:FIRST_STATE;", "breaks": breaks},
        "tools": [{"name": "look", "description": f"{whose}:CASE_TOOL;", "result": "ok"}],
        "tool_results": [{"name": "look", "result": f"{whose}:CANNED;"}],
        "expected_calls": [{"name": "refund", "arguments": {"note": f"{whose}:EXPECTED_ARGUMENT;"}}],
    }


def arguments(whose):
    return {"note": f"{whose}:ARGUMENT;", "login": {"password": CREDENTIAL}}


def marked_reply(call):
    whose = "HIDDEN" if "HIDDEN" in json.dumps(call.body) else "OPEN"
    if call.model == "user":
        return f"{whose}:PLAYED_USER;"
    if call.step:
        return Says(f"{whose}:ANSWER;")
    return Says(calls=[(f"{whose}:TOOL_NAME;", {}), ("look", {}), ("refund", arguments(whose))])


def self_reported(owner, challenge):
    begun = owner.begin(challenge, visibility="public", trials=2)
    assert "HIDDEN" not in str(begun)
    assert "EXPECTED_ARGUMENT" not in str(begun)
    messages = [user_says("OPEN:PLAYED_USER;"), asks("OPEN:TOOL_NAME;"), asks("refund", **arguments("OPEN"))]
    step = {"messages": [*messages, tool_says("OPEN:RESULT;"), says("OPEN:ANSWER;")]}
    step["scores"] = {"own": {"score": 0, "reason": "OPEN:REPORTED;"}}
    ok(owner.send(begun, [{"case": case, "trial": trial, **step} for case in range(3) for trial in (1, 2)]))
    return owner.complete(begun)


def plant_agents(owner, model, origin, while_held):
    """Returns what fills routes' parameters. `while_held` is called before the worker has scored anything."""
    model.answer = marked_reply
    serve(owner, model)
    dimensions = [CALLS | {"scorer": CALLS["scorer"] | {"extra_calls": "refuse"}}]
    dimensions += [{"id": "python", "scorer": {"kind": "python", "source": SCORER}}]
    dimensions += [{"id": "own", "scorer": {"kind": "reported"}}] * (origin == "local")
    challenge = owner.challenge(
        [marked_case(whose, breaks) for whose in ("OPEN", "HIDDEN") for breaks in ("nothing", "scorer", "tool")],
        dimensions,
        tools=[{"name": "refund"}],
        tools_source=TOOLS_SOURCE,
        user={"model_id": "local/user", "max_turns": 1},
    )
    owner.environment(challenge, allow_payload_retention=True)
    owner.submit("/settings/payloads", mode="encrypted_raw", retention_days=1)
    if origin == "local":
        run_ids = [self_reported(owner, challenge)["id"] for _ in range(2)]
    else:
        run_ids = [owner.start(challenge, model_id="local/agent", visibility="public", trials=2) for _ in range(2)]
    while_held()
    run, other = map(owner.execute, run_ids)
    case = run["steps"][0]["gold_item_id"]
    finding = {"episode_id": run["id"], "gold_item_id": case, "input": "HIDDEN:INPUT;", "turns": ["HIDDEN:TURN;"]}
    return {
        "run_id": run["id"],
        "other_run_id": other["id"],
        "challenge_id": challenge["id"],
        "gold_item_id": case,
        "case_id": Case.objects.get(key="HIDDEN-nothing").id,
        "payload_id": Payload.objects.get(run_id=run["id"]).id,
        "workspace_id": owner.actor.workspace.id,
        "number": 1,
        "uuid": uuid.uuid4(),
        **({"finding_id": ok(owner.post(f"{API}/findings", finding))["id"]} if origin == "platform" else {}),
    }
