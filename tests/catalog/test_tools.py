"""Writing tools and expected calls through the API and the editor."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.people import error_of, ok
from tests.support.tabs import open_tab

ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}}}
TOOLS = [{"name": "refund", "parameters": ORDER, "result": {"ok": True}}, {"name": "close"}]
CALLS = {"id": "calls", "label": "Calls", "scorer": {"kind": "tool_calls"}}
CASE = {"key": "late", "input": "It is late.", "expected_calls": [{"name": "refund", "arguments": {"amount": 19.5}}]}
SETUP = {"tools": TOOLS, "max_steps": 5, "user": {"model_id": "local/echo", "instructions": "Be curt.", "max_turns": 3}}
EDIT = "/challenges/c/edit"


def push(caller, cases=(CASE,), **fields):
    body = {"slug": "c", "dimensions": [CALLS], "tools": TOOLS, "cases": list(cases)}
    return caller.post("/api/challenges", body | fields)


def stored(caller):
    challenge = ok(caller.get("/api/challenges/c"))
    return challenge, ok(caller.get("/api/challenges/c/gold-items"))["items"]


@pytest.mark.parametrize(
    ("fields", "case", "cause"),
    [
        ({"tools": [{"name": "refund", "parameters": {"type": "array"}}]}, {}, "JSON Schema of an object"),
        ({"tools": [{"name": "refund", "parameters": {"amount": "number"}}]}, {}, "JSON Schema of an object"),
        ({"tools": [{"name": "refund", "parameters": ORDER | {"required": "amount"}}]}, {}, "`required` cannot be"),
        ({"tools": [{"name": "t", "parameters": {"properties": {"a": {"type": "money"}}}}]}, {}, "properties.a.type"),
        ({"tools": [{"name": "t", "parameters": {"type": "object", "$ref": "http://x.invalid"}}]}, {}, "not fetched"),
        ({"tools": [*TOOLS, {"name": "close"}]}, {}, "Two tools have the name “close”"),
        ({}, {"tools": [{"name": "open"}] * 2}, "Two tools have the name “open”"),
        ({"tools": []}, {"forbidden_calls": [{"name": "close", "arguments": {"id": 1}}]}, "whatever its arguments"),
        ({}, {"expected_calls": ["refnud"]}, "expected_calls names “refnud”, and there is no such tool"),
        ({}, {"forbidden_calls": ["shut"]}, "forbidden_calls names “shut”"),
        ({"tools": []}, {"tool_results": [{"name": "refund", "result": 1}]}, "No tools are declared"),
        ({}, {"expected_calls": [{"name": "refund", "arguments": {"sum": 1}}]}, "the argument “sum”"),
        ({}, {"forbidden_calls": ["refund"]}, "both expected and forbidden"),
        ({}, {"expected_calls": []}, "any agent would pass"),
        ({"max_steps": 2}, {"turns": ["A", "B"]}, "takes 3 steps, and max_steps is 2"),
        ({}, {"turns": [" "]}, "one of its turns is empty"),
        ({}, {"state": {"log": "x" * 1_100_000}}, "larger than 1 MB"),
        ({}, {"state": {"id": 2**70}}, "too long"),
    ],
)
def test_what_could_not_work_is_refused_with_its_cause(owner, fields, case, cause):
    refused = push(owner, [CASE | case], **fields)
    assert refused.status_code in (400, 413) and cause in refused.content.decode(), error_of(refused)
    assert owner.get("/api/challenges/c").status_code == 404


def test_a_providers_way_of_writing_is_the_same_challenge(owner):
    first = ok(push(owner))
    loose = {"type": "dict", "properties": {"order_id": {"type": "String"}, "amount": {"type": "float"}}}
    openai = [{"type": "function", "function": TOOLS[0] | {"parameters": loose, "strict": True}}, {"name": "close"}]
    anthropic = [{"name": "refund", "input_schema": ORDER, "result": {"ok": True}}, {"name": "close"}]
    logged = {"id": "call_1", "type": "function", "function": {"name": "refund", "arguments": '{"amount": 19.5}'}}
    for tools in (openai, anthropic):
        again = ok(push(owner, [CASE | {"expected_calls": [logged]}], tools=tools))
        assert (again["created"], again["content_hash"]) == (False, first["content_hash"])
    assert ok(push(owner, max_steps=3))["version"] == 2


def test_a_forbidden_call_may_be_written_as_an_expected_one_is(owner):
    ok(push(owner, [CASE | {"forbidden_calls": [{"name": "close"}]}], tools=[]))
    assert stored(owner)[1][0]["forbidden_calls"] == ["close"]


def test_a_file_says_it_all_and_a_bare_table_keeps_the_tools(owner):
    ok(push(owner, **SETUP))
    ok(push(owner, [CASE | {"input": "Where is it?"}], tools=[], keep_tools=True))
    assert stored(owner)[0].items() >= SETUP.items()
    ok(push(owner, tools=[]))
    assert not stored(owner)[0].keys() & SETUP.keys()


def test_a_case_turned_private_is_hidden_though_another_opens_alike(owner, teammate):
    cases = [CASE | {"key": word, "turns": [f"My word is {word}."]} for word in ("plain", "hidden")]
    ok(push(owner, cases))
    ok(push(owner, [cases[0], cases[1] | {"private": True}]))
    earlier = ok(teammate.get("/api/challenges/c/gold-items", version=1))["items"]
    assert [item["key"] for item in earlier] == ["plain"]
    assert push(owner, cases).status_code == 409


def test_the_editor_keeps_what_was_not_edited(owner):
    case = CASE | {"turns": ["007", "no"], "forbidden_calls": ["close"], "state": {"rate": 1e-07, "code": "1.10"}}
    ok(push(owner, [case], **SETUP, dimensions=[CALLS | {"scorer": {"kind": "tool_calls", "order": True}}]))
    before, [item] = stored(owner)
    open_tab(owner, EDIT).save(title="Renamed")
    editor = open_tab(owner, f"/challenges/c/edit/case/{item['id']}")
    editor.save(input="It is very late.", state=editor["state"] + "\ntotal: 19.50")
    after, [edited] = stored(owner)
    assert after["version"] == 3 and all(after[name] == before[name] for name in (*SETUP, "dimensions"))
    assert all(edited[name] == case[name] for name in ("turns", "forbidden_calls", "expected_calls"))
    assert edited["state"] == case["state"] | {"total": 19.5}
    assert "refund</b>(order_id?, amount?)" in owner.page("/challenges/c")
    assert "Calls refund(amount: 19.5)" in owner.page("/challenges/c", tab="cases")


def test_tools_are_typed_and_refused_at_their_field(owner):
    ok(push(owner))
    assert "not valid YAML" in open_tab(owner, EDIT).refused(tools="- name: [").errors["tools"][0]
    assert "no such tool" in open_tab(owner, EDIT).refused(tools="- name: close").words
    open_tab(owner, EDIT).save(tools='[{"name": "refund", "result": 19.50}]', max_steps="4")
    assert stored(owner)[0].items() >= {"tools": [{"name": "refund", "result": 19.5}], "max_steps": 4}.items()


def test_an_uploaded_challenge_brings_its_tools(owner):
    text = """
        slug: c
        dimensions: [{id: calls, scorer: {kind: tool_calls}}]
        keep_tool_arguments: true
        tools: [{name: refund, result: {total: 19.50}}]
        cases: [{input: Late, expected_calls: [refund]}]
    """
    open_tab(owner, "/challenges/new").save(file=SimpleUploadedFile("c.yaml", text.encode()))
    challenge, _ = stored(owner)
    assert (challenge["tools"], challenge["keep_tool_arguments"]) == (
        [{"name": "refund", "result": {"total": 19.5}}],
        True,
    )
