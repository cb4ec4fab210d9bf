"""Tables and YAML whose cases have tools, turns and expected calls."""

import json

import pytest

from tests.support.case_files import push

REFUND = {"name": "refund", "arguments": {"amount": 19.5}}


def kinds(pushed):
    assert pushed.status == 0, pushed.said
    return [each["scorer"]["kind"] for each in pushed.challenge["dimensions"]]


@pytest.mark.parametrize(
    "text",
    [
        'input,expected_calls,forbidden_calls\nLate,"look_up, refund",close\nHello,,refund\n',
        "Refunds\n\nCustomer message;Expected tools;Forbidden Tools\nLate;look_up|refund;close\n;;\nHello;;refund\n",
        'INPUT\texpected-calls\tforbidden_calls\nLate\t["look_up", {"name": "refund"}]\t["close"]\nHello\t[]\trefund\n',
    ],
)
def test_a_sheet_of_calls_is_scored_by_its_calls(text):
    pushed = push(text)
    assert kinds(pushed) == ["tool_calls"]
    assert pushed.cases == [
        {"input": "Late", "expected_calls": [{"name": "look_up"}, {"name": "refund"}], "forbidden_calls": ["close"]},
        {"input": "Hello", "forbidden_calls": ["refund"]},
    ]


def test_answers_and_calls_both_count():
    rows = [{"input": "Late", "expected": "sorry", "expected_calls": [REFUND]}, {"input": "Hi", "expected": "hello"}]
    assert kinds(push(rows)) == ["answer", "tool_calls"]
    mixed = push([*rows, {"input": "Lost", "expected_calls": REFUND}])
    assert kinds(mixed) == ["checks"]
    checks = [[check["kind"] for check in case["checks"]] for case in mixed.cases]
    assert checks == [["answer", "tool_calls"], ["answer"], ["tool_calls"]]


def test_a_cell_that_is_no_call_is_named():
    pushed = push('input,expected_calls\nLate,refund\nLost,"refund(amount=5)"\n')
    assert pushed.status and "Line 3: expected_calls takes tools' names, or JSON" in pushed.said


def test_columns_that_only_share_a_name_are_left_alone():
    assert push("state,capital\nTexas,Austin\nOhio,Columbus\n", "--input", "state").pairs[0] == ("Texas", "Austin")
    assert push("question,tools,turns,answer\nNail?,hammer,3,hit\n").cases == [{"input": "Nail?", "expected": "hit"}]


def test_a_row_of_bfcl_with_its_answer():
    schema = {"type": "dict", "properties": {"n": {"type": "float"}, "how": {"type": "dict"}, "x": {"type": "any"}}}
    row = {
        "id": "one",
        "question": [[{"role": "user", "content": "Root of 4?"}]],
        "function": [{"name": "math.root", "parameters": schema}],
        "ground_truth": [{"math.root": {"n": [4], "how": [{"exact": [True, ""]}]}}],
    }
    [case] = push([row]).cases
    assert case["tools"][0]["parameters"]["properties"] == {"n": {"type": "number"}, "how": {"type": "object"}, "x": {}}
    exact = {"one_of": [True, ""], "optional": True}
    assert case["expected_calls"][0]["arguments"] == {"n": {"one_of": [4]}, "how": {"one_of": [{"exact": exact}]}}


def test_in_yaml_a_tools_numbers_are_numbers_and_an_answers_stay_text():
    text = """
        dimensions: [{id: calls, scorer: {kind: tool_calls}}]
        cases:
          - input: Late
            expected: {state: [1.10]}
            vars: {state: 1.10}
            state: {total: 19.50, paid: True, code: 007, quoted: "2.50"}
            expected_calls: [{name: refund, arguments: {amount: 19.50}}]
    """
    [case] = push(text, name="c.yaml").cases
    assert (case["expected"], case["vars"], case["expected_calls"]) == (
        {"state": ["1.10"]},
        {"state": "1.10"},
        [REFUND],
    )
    assert json.dumps(case["state"]) == '{"total": 19.5, "paid": true, "code": "007", "quoted": "2.50"}'
