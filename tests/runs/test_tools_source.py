import json

import psutil
import pytest

from runs.models import SandboxUsage
from tests.support.agents import CASE, first_trial, run_agent, serve
from tests.support.model_server import Says, calling, script
from tests.support.needs import program
from tests.support.people import error_of

SHOP = """
import asyncio, datetime, decimal, itertools
state = {"refunds": [], "balance": 0}
numbers = itertools.count(1)

def refund(amount, state):
    print("refunding", amount)
    if amount > state["balance"]:
        raise ToolError("That is more than was paid.")
    state["balance"] -= amount
    state["refunds"].append(amount)
    return {"number": next(numbers), "on": datetime.date(2030, 1, 2), "left": decimal.Decimal(state["balance"])}

async def orders_balance():
    await asyncio.sleep(0)
    return str(state["balance"])

def move(state):
    globals()["state"] = globals()["state"] | {"moved_to": state}
"""
ADDRESS = {"type": "object", "properties": {"state": {"type": "string"}}}
TOOLS = [{"name": "refund"}, {"name": "orders.balance"}, {"name": "move", "parameters": ADDRESS}]
TOOLS += [{"name": "hours", "result": "9 to 5"}]
RUNS_CODE = {"tools": [{"name": "run"}], "tools_source": "def run(code):\n    return eval(code)"}


@pytest.fixture(autouse=True)
def agent(request, model):
    program("bwrap")
    if "owner" in request.fixturenames:
        serve(request.getfixturevalue("owner"), model)


def results_of(trial):
    return [(each["status"], each.get("result")) for each in trial["trajectory"] if each["type"] == "tool_call"]


def test_calls_share_their_trials_state_and_no_others(owner, model):
    both = Says(calls=[("refund", {"amount": 30}), ("refund", {"amount": 80}), ("orders.balance", {})])
    misfits = Says(calls=[("refund", {}), ("refund", {"amount": 1, "state": {}}), ("orders.balance", {"id": 1})])
    model.answer = script(both, misfits, calling("move", state="Ohio"), calling("hours"), "Done")
    scorer = {"kind": "python", "source": "def score(case, attempt):\n    return attempt.state['refunds'] == [30]"}
    challenge = {"tools": TOOLS, "tools_source": SHOP, "dimensions": [{"id": "paid", "scorer": scorer}]}
    run = run_agent(owner, [CASE | {"state": {"balance": 100}}], {"trials": 4}, **challenge)
    assert (run["score_percentage"], run["execution_mode"]) == (100, "sandbox"), first_trial(run)
    for trial in run["steps"][0]["trials"]:
        assert trial["state"] == {"refunds": [30], "balance": 70, "moved_to": "Ohio"}
        assert results_of(trial) == [
            ("ok", '{"number": 1, "on": "2030-01-02", "left": "70"}'),
            ("error", "That is more than was paid."),
            ("ok", "70"),
            ("error", "The call lacks the argument amount."),
            ("error", "The tool takes no argument named state."),
            ("error", "The tool takes no argument named id."),
            ("ok", "null"),
            ("ok", "9 to 5"),
        ]
    assert list(SandboxUsage.objects.values_list("outcome", "clean_up", "attempts")) == [("returned", "confirmed", 8)]
    assert [each for each in psutil.Process().children() if each.name() == "bwrap"] == []


def test_an_idle_or_endless_agent_is_scored_with_its_state(owner, model):
    model.answer = lambda call: calling("refund", amount=1) if call.question == "Again" else Says("No")
    cases = [CASE | {"input": text, "state": {"balance": 9}} for text in ("Once", "Again")]
    run = run_agent(owner, cases, tools=TOOLS, tools_source=SHOP, max_steps=2)
    endings = [(step["trials"][0]["status"], step["trials"][0]["state"]["refunds"]) for step in run["steps"]]
    assert endings == [("failed", []), ("exceeded", [1, 1])]


def test_a_fault_is_void_and_says_why(owner, admin, model):
    causes = {
        "{}['SAID']": "“run” in tools_source raised KeyError at line 2: 'SAID'",
        "len(1)": "raised TypeError at line 2",
        "(n for n in iter(int, 1))": "neither text nor JSON: it holds a value of type generator",
        "state.update(seen={1})": "left a state that is not JSON",
        "state.update(mean=float('nan'))": "left a state that is not JSON",
        "state.update(text='x' * 3_000_000)": "left a state that is larger than 2 MB",
        "state.update(n=__import__('json').loads('[' * 300 + ']' * 300))": "cannot be stored",
        "globals().update(hoard=b'x' * 140_000_000)": "more than 128 MB of memory between calls",
        "any(iter(int, 1))": "still running after 2 seconds",
    }
    model.answer = script(lambda call: calling("run", code=call.question), "Done")
    challenge = owner.challenge([CASE | {"input": code} for code in causes], **RUNS_CODE)
    owner.environment(challenge, timeout_seconds=2)
    run = owner.run(challenge, model_id="local/agent")
    for step, words in zip(run["steps"], causes.values(), strict=True):
        (trial,) = step["trials"]
        assert (trial["score"], trial["void_fields"]) == (None, ["tool_result"])
        assert words in trial["error_message"]
    seen = first_trial(admin.episode(run["id"]))
    assert (seen["source_fault"].endswith("raised KeyError at line 2."), "SAID" in json.dumps(seen)) == (True, False)


def test_a_huge_number_in_an_argument_is_scored_from_the_state(owner, model):
    model.answer = script(calling("refund", amount=10**30), "Done")
    scorer = {"kind": "python", "source": "def score(case, attempt):\n    return attempt.state['paid'] < 100"}
    shop = {"tools": TOOLS[:1], "tools_source": "def refund(amount):\n    state['paid'] = amount"}
    trial = first_trial(run_agent(owner, dimensions=[{"id": "paid", "scorer": scorer}], **shop))
    assert (trial["status"], trial["state"], trial["state_cut"]) == ("failed", {"paid": str(10**30)}, True)


@pytest.mark.parametrize("code", ["'é' * 10**7", "[['row'] * 10**4] * 10**6"])
def test_a_huge_result_is_cut(owner, model, code):
    model.answer = script(calling("run", code=code), "Done")
    assert run_agent(owner, **RUNS_CODE)["score_percentage"] == 100
    (result,) = model.calls[-1].results
    assert (len(result), "The result was cut here" in result[-100:]) == (100_000, True)


@pytest.mark.parametrize(
    ("source", "tool", "cause"),
    [
        ("def f(:", {"name": "f"}, "tools_source does not compile: invalid syntax (line 1)"),
        ("\nimport requests", {"name": "f", "result": ""}, "imports requests (line 2)"),
        ("def factorial(): pass", {"name": "math.factorial"}, "has no function `math_factorial`"),
        (
            "def f(): pass",
            {"name": "f", "parameters": ADDRESS},
            "(line 1) that does not take the tool's argument “state”",
        ),
        ("def f(state, zip): pass", {"name": "f", "parameters": ADDRESS}, "needs “zip”"),
        ("def state(): pass", {"name": "state"}, "keeps the name `state`"),
    ],
)
def test_broken_tools_are_refused(owner, source, tool, cause):
    body = {"slug": "s", "dimensions": [{"id": "a", "scorer": {"kind": "exact"}}], "tools_source": source}
    for tools in ({"tools": [tool], "cases": [CASE]}, {"cases": [CASE | {"tools": [tool]}]}):
        response = owner.post("/api/challenges", body | tools)
        assert (response.status_code, cause in response.json()["error"]["message"]) == (400, True), response.text


def test_with_no_sandbox_only_hosted_functions_are_refused(owner, model, monkeypatch):
    monkeypatch.setattr("versalist.sandbox.availability.unavailable_reason", lambda: "Install bubblewrap.")
    challenge = owner.challenge([CASE], slug="code", **RUNS_CODE)
    assert error_of(owner.request_run(challenge, model_id="local/agent")) == (409, "SANDBOX_RUNTIME_UNAVAILABLE")
    assert owner.report(challenge, ["Done"])["score_percentage"] == 100
    model.answer = script(calling("refund", amount=1), "Done")
    assert run_agent(owner)["score_percentage"] == 100
