import pytest

from tests.support.agents import CASE, FORMATS, first_trial, run_agent, serve
from tests.support.model_server import Says, calling, script


@pytest.mark.parametrize("provider", FORMATS)
def test_an_agent_calls_tools_and_then_answers(owner, model, provider):
    serve(owner, model, provider)
    both = Says("One moment.", [("orders.look_up", {"id": 7}), ("orders.look_up", {"id": 8})], thinking="Hm.")
    model.answer = script(both, calling("refund", amount=30), "Done")
    canned = [{"name": "orders.look_up", "arguments": {"id": 8}, "result": "No such order"}]
    run = run_agent(owner, [CASE | {"tool_results": canned}])
    assert run["score_percentage"] == 100, first_trial(run)
    assert model.calls[-1].results == ['{"total": 30}', "No such order", "OK"]
    told = [each.get("name") or each["text"] for each in first_trial(run)["trajectory"]]
    looked_up = ["<think>\nHm.\n</think>\n\nOne moment.", "orders.look_up", "orders.look_up"]
    assert told == ["Refund order 7", *looked_up, "", "refund", "Done"]
