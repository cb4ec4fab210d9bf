"""Calls to tools as real endpoints send them, and what each must get back."""

import random
import re

import pytest

from tests.support.agents import CASE, FORMATS, REFUND, first_trial, run_agent, serve
from tests.support.model_server import Raw, Says, failure, script
from versalist.providers.tool_names import provider_names

pytestmark = pytest.mark.once


def chat(*calls, finish_reason="tool_calls", **message):
    return Raw({"choices": [{"message": {"tool_calls": list(calls), **message}, "finish_reason": finish_reason}]})


def function(arguments='{"amount": 30}', name="refund", **fields):
    return {"id": "call_1", "function": {"name": name, "arguments": arguments}, **fields}


def claude(*blocks, stop_reason="tool_use"):
    return Raw({"content": list(blocks), "stop_reason": stop_reason})


def tool_use(arguments, id="toolu_1"):
    return {"type": "tool_use", "id": id, "name": "refund", "input": arguments}


@pytest.fixture
def converse(owner, model):
    """Returns the calls that the agent made before it answered, each as its arguments and its status."""

    def run(*replies, provider="custom", **challenge):
        serve(owner, model, provider)
        model.answer = script(*replies, "Done")
        trial = first_trial(run_agent(owner, **challenge))
        assert trial["status"] == "passed", trial
        return [(each["arguments"], each["status"]) for each in trial["trajectory"] if each["type"] == "tool_call"]

    return run


def test_arguments_as_endpoints_write_them(converse):
    whole, none = ['{"amount": 30}', {"amount": 30}], ["", " ", None, "null", "{}"]
    broken = ['{"amount": NaN}', '{"amount": 1e999}', '"{}"', "{}{}", '{"a":' * 300 + "1" + "}" * 300]
    made = converse(chat(*map(function, whole + none + broken), finish_reason="stop", content="On it."))
    assert made == [({"amount": 30}, "ok")] * 2 + [({}, "ok")] * 5 + [(text, "error") for text in broken]


def test_missing_and_repeated_ids_become_ones_that_mistral_takes(converse, model):
    calls = [function(id=id_) for id_ in ("Abc123xyz", "Abc123xyz", None, "", 7, "call00001")]
    converse(chat(*calls), chat(*calls))
    ids = [each["tool_call_id"] for each in model.calls[-1].body["messages"] if each["role"] == "tool"]
    assert (ids[0], len(set(ids))) == ("Abc123xyz", 12) and all(re.fullmatch("[A-Za-z0-9]{9}", each) for each in ids)


def test_a_call_with_no_name_is_an_error(converse):
    assert converse(chat(function(name=None))) == [({"amount": 30}, "error")]


@pytest.mark.parametrize(
    ("provider", "reply", "cut"),
    [
        ("custom", chat(function(), function('{"amount": 3'), finish_reason="length"), '{"amount": 3'),
        ("custom", chat(function(), function(""), finish_reason="length"), ""),
        ("anthropic", claude(tool_use({"amount": 30}), tool_use({}), stop_reason="max_tokens"), "{}"),
    ],
)
def test_a_call_that_the_token_limit_cut_off_is_not_made(converse, model, provider, reply, cut):
    assert converse(reply, provider=provider) == [({"amount": 30}, "ok"), (cut, "error")]
    assert "cut off" in model.calls[-1].results[1]


@pytest.mark.parametrize(
    "reasoning",
    [
        {},
        {"reasoning_content": "DeepSeek's"},
        {"reasoning_content": ""},
        {"reasoning": "OpenRouter's", "reasoning_details": [{"type": "reasoning.encrypted", "data": "abc"}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Mistral's"}]}]},
    ],
)
def test_reasoning_and_signatures_go_back_as_they_came(converse, model, reasoning):
    signed = function('{"amount":30}', type="function", extra_content={"google": {"thought_signature": "abc"}})
    plain = function('{"amount":30}', type="function", id="call_2")
    converse(chat(signed, plain, **reasoning))
    sent_back = model.calls[-1].body["messages"][1]
    assert sent_back == {"role": "assistant", "content": None, "tool_calls": [signed, plain], **reasoning}


@pytest.mark.parametrize("name", ["deepseek/deepseek-r1", "google/gemini-3-pro", "qwen/qwen3", "gpt-5.6", "mistral/a"])
def test_a_models_name_changes_nothing_that_is_sent(owner, model, name):
    owner.provider(model, models=[name])
    model.answer = script(chat(function(), reasoning="Hm."), "Done")
    assert owner.run(owner.challenge([CASE], tools=[REFUND]))["score_percentage"] == 100
    sent_back = model.calls[-1].body["messages"][1]
    assert (sent_back["reasoning"], sent_back["content"], model.calls[-1].results) == ("Hm.", None, ["OK"])
    assert model.calls[-1].tools == {"refund": REFUND["parameters"]}


def test_no_case_runs_without_the_tools_that_its_model_refuses(owner, model):
    serve(owner, model)
    model.answer = lambda call: failure(400, "tiny does not support tools") if call.tools else "Done"
    run = run_agent(owner, run={"temperature": 0})
    assert run["score_percentage"] is None and "does not support tools" in run["error_message"]


def test_anthropics_blocks_go_back_as_they_came(converse, model):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "first"},
        {"type": "redacted_thinking", "data": "hidden"},
        {"type": "text", "text": "On it."},
        {"type": "thinking", "thinking": "Hm.", "signature": "second"},
        tool_use({"amount": 30}),
    ]
    refused = [{"type": "text", "text": "\n\n"}, {"type": "thinking", "thinking": "Unsigned"}]
    converse(claude(*refused, *blocks), claude(tool_use("30"), tool_use({}, id="")), provider="anthropic")
    messages = model.calls[-1].body["messages"]
    assert messages[1] == {"role": "assistant", "content": blocks}
    assert [result["is_error"] for result in messages[-1]["content"]] == [True, False]


def groq(written):
    return Raw({"error": {"message": "Failed", "code": "tool_use_failed", "failed_generation": written}}, 400)


@pytest.mark.parametrize(
    ("reply", "arguments"),
    [
        (groq('{"name": "refund", "arguments": {"amount": "all"}}'), {"amount": "all"}),
        (groq("<function=refund"), "<function=refund"),
        (failure(500, "error parsing tool call: raw='{\"amount\": ', err=unexpected end"), '{"amount": '),
        (Raw({"choices": [{"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}]}), ""),
    ],
)
def test_a_bad_call_that_the_provider_refuses_is_still_the_agents(converse, reply, arguments):
    assert converse(reply) == [(arguments, "error")]


@pytest.mark.parametrize("provider", FORMATS)
def test_schemas_go_out_as_they_were_written(converse, model, provider):
    schema = {
        "type": "object",
        "title": "Trip",
        "properties": {"to": {"$ref": "#/$defs/place"}, "days": {"type": "integer", "minimum": 1, "default": 2}},
        "$defs": {"place": {"oneOf": [{"const": "home"}, {"type": "string", "pattern": "^[A-Z]"}]}},
    }
    converse(provider=provider, tools=[{"name": "book", "parameters": schema}, {"name": "ping"}])
    assert model.calls[0].tools == {"book": schema, "ping": {"type": "object", "properties": {}}}
    assert "strict" not in str(model.calls[0].body)


@pytest.mark.parametrize("provider", FORMATS)
def test_names_that_providers_refuse_are_mapped_there_and_back(converse, model, provider):
    names = ["a.b", "a_b", "a b", "3d", "天气", "时间", "x" * 70 + "1", "x" * 70 + "2"]
    every_tool = lambda call: Says(calls=[(name, {}) for name in call.tools])  # noqa: E731
    converse(every_tool, provider=provider, tools=[{"name": name, "result": name} for name in names])
    assert (model.calls[-1].results, list(model.calls[0].tools)[:2]) == (names, ["a_b_2", "a_b"])


def test_no_two_names_collide():
    chance = random.Random(0)
    for _ in range(300):
        stem = chance.choice(["", "a" * 61])
        names = list({stem + "".join(chance.choices("a._2-é", k=chance.randint(1, 4))) for _ in range(40)})
        sent = provider_names(names)
        assert len(set(sent.values())) == len(names)
        assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) for name in sent.values())


def test_a_model_that_takes_tools_only_in_the_responses_format_gets_that(owner, model):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "abc"}
    made = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": "orders_look_up",
        "arguments": '{"id":7}',
    }
    done = {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "Done"}]}

    def answer(call):
        if call.path != "/v1/responses":
            return failure(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses.")
        output = [done] if len(call.body["input"]) > 1 else [reasoning, made]
        return Raw({"status": "completed", "output": output, "usage": {"input_tokens": 10, "output_tokens": 5}})

    serve(owner, model)
    model.answer = answer
    run = run_agent(owner, run={"max_output_tokens": 500, "seed": 1})
    assert (run["score_percentage"], first_trial(run)["output_tokens"], len(model.calls)) == (100, 10, 3)
    body = model.calls[-1].body
    result = {"type": "function_call_output", "call_id": "call_1", "output": '{"total": 30}'}
    assert body["input"] == [{"role": "user", "content": CASE["input"]}, reasoning, made, result]
    assert (body["store"], body["include"], body["max_output_tokens"]) == (False, ["reasoning.encrypted_content"], 500)
    assert [tool["strict"] for tool in body["tools"]] == [False, False] and "seed" not in body


def test_a_model_that_takes_no_tools_stops_the_run_only_if_every_case_has_some(owner, model):
    serve(owner, model)
    model.answer = lambda call: failure(400, "tiny does not support tools") if call.tools else "Done"
    cases = [{"input": str(number), "expected": "Done"} for number in range(100)]
    assert "takes no tools" in run_agent(owner, cases)["error_message"] and len(model.calls) < 50
    some = run_agent(owner, [cases[0] | {"tools": [REFUND]}, *cases[1:]], tools=[], slug="some")
    assert some["scored_step_count"] == 99
