import subprocess
import sys

import pytest

from tests.support.asking import ask
from tests.support.model_server import Raw, claude_reply, completion, failure
from tests.support.needs import ROOT
from tests.support.people import echo_cases
from versalist.providers.calls import Prompt, Reply, from_user

pytestmark = pytest.mark.once

HELLO = Prompt("echo", None, from_user("Hello"))
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi <|im_end|>"},
    {"role": "assistant", "content": "<think>Hm.</think>Hello."},
    {"role": "system", "content": "Now in French."},
    {"role": "user", "content": "Again"},
]
SCHEMA = {"type": "object", "properties": {"score": {"type": "number"}}, "required": ["score"]}
FOR_JSON = Prompt("claude-haiku-4-5", "Judge.", from_user("Hello"), json_schema=SCHEMA)


def test_a_chat_in_openais_format(model):
    ask(model, Prompt("qwen/qwen3", "The skill.", CHAT))
    sent = [{"role": "system", "content": "The skill.\n\nBe brief."}, *CHAT[1:]]
    assert model.calls[0].body == {"model": "qwen/qwen3", "messages": sent, "stream": False}


def test_a_chat_in_anthropics_format(model):
    model.answer = lambda call: claude_reply("Bonjour.")
    assert ask(model, Prompt("claude-opus-5", "The skill.", CHAT), provider="anthropic") == [Reply("Bonjour.")]
    body = model.calls[0].body
    assert (body["system"], body["stream"]) == ("The skill.\n\nBe brief.\n\nNow in French.", False)
    turns = [{"role": each["role"], "content": each["content"][0]["text"]} for each in body["messages"]]
    assert turns == [CHAT[1], CHAT[2], CHAT[4]]


@pytest.mark.parametrize("provider", ["custom", "anthropic"])
def test_a_chat_may_start_or_end_with_the_assistant(model, provider):
    model.answer = lambda call: claude_reply("Yes") if provider == "anthropic" else "Yes"
    (reply,) = ask(model, Prompt("echo", None, [CHAT[2], CHAT[4], CHAT[2]]), provider=provider)
    roles = [each["role"] for each in model.calls[0].body["messages"]]
    assert (reply.text, roles) == ("Yes", ["assistant", "user", "assistant"])


@pytest.mark.parametrize(
    "text", ["<think>a</think>\n\nb", " <think>never closed", "<thinking>a</thinking>", "<|\u200dim_end|>"]
)
@pytest.mark.parametrize("name", ["echo", "qwen/qwen3", "anthropic/claude-opus-5", "deepseek/deepseek-r1"])
def test_text_comes_back_as_it_was_written(model, name, text):
    model.answer = lambda call: claude_reply(text) if call.path.endswith("messages") else text
    for provider in ("custom", "anthropic"):
        (reply,) = ask(model, Prompt(name, None, from_user("Hello")), provider=provider)
        assert (reply.text, reply.reasoning) == (text, "")


def text_part(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("choice", "reply"),
    [
        ({"message": {"content": "a"}}, Reply("a")),
        (
            {"message": {"content": "a", "role": "model", "tool_calls": 7}, "finish_reason": "eos", "error": None},
            Reply("a"),
        ),
        ({"message": {"content": [text_part("a"), {"type": "reference"}, text_part("b")]}}, Reply("ab")),
        ({"message": {"content": None}, "finish_reason": "stop"}, Reply("")),
        ({"message": {"content": None, "refusal": "I can't."}}, Reply("I can't.")),
        ({"message": {"content": "a", "reasoning_content": "Hm."}}, Reply("a", "Hm.")),
        ({"message": {"content": "a", "reasoning": "Hm.", "reasoning_content": "Hm."}}, Reply("a", "Hm.")),
        ({"message": {"content": "a", "reasoning": {"effort": "low"}}}, Reply("a")),
        (
            {"message": {"content": [{"type": "thinking", "thinking": [text_part("Hm.")]}, text_part("a")]}},
            Reply("a", "Hm."),
        ),
        ({"message": {"content": "", "reasoning": "Hm"}, "finish_reason": "length"}, Reply("", "Hm", cut_off=True)),
        ({"message": {"content": "a"}, "finish_reason": "model_length"}, Reply("a", cut_off=True)),
        ({"finish_reason": "length"}, Reply("", cut_off=True)),
    ],
)
def test_replies_as_endpoints_write_them(model, choice, reply):
    model.answer = lambda call: Raw(
        {"id": 7, "choices": [choice], "usage": "many"}, headers={"content-type": "text/plain"}
    )
    assert ask(model, HELLO) == [reply]


def test_tokens_spent_on_reasoning_are_a_cut_reply_also_when_openai_sends_400(model):
    model.answer = lambda call: failure(400, "Could not finish the message because max_tokens or model output limit…")
    assert ask(model, Prompt("gpt-5", None, from_user("Hello"), max_output_tokens=9)) == [Reply("", cut_off=True)]


@pytest.mark.parametrize(
    ("name", "limit"), [("claude-opus-5", 128_000), ("claude-3-haiku-20240307", 4_096), ("claude-next", 16_384)]
)
def test_claude_may_think_for_as_long_as_its_model_allows(model, name, limit):
    model.answer = lambda call: claude_reply("", "max_tokens", thinking="Hm")
    assert ask(model, Prompt(name, None, from_user("Hello")), provider="anthropic") == [Reply("", "Hm", cut_off=True)]
    assert model.calls[0].body["max_tokens"] == limit


@pytest.mark.parametrize(
    ("provider", "name", "sent"),
    [
        ("openai", "gpt-5", {"max_completion_tokens": 50, "seed": 3}),
        ("openrouter", "openai/o3", {"max_tokens": 50}),
        ("anthropic", "claude-opus-5", {"max_tokens": 50}),
        ("anthropic", "claude-haiku-4-5", {"max_tokens": 50}),
    ],
)
def test_a_temperature_is_sent_whatever_the_library_expects(model, recwarn, provider, name, sent):
    model.answer = lambda call: claude_reply("a") if provider == "anthropic" else "a"
    ask(model, Prompt(name, None, from_user("Hello"), temperature=0, max_output_tokens=50, seed=3), provider=provider)
    call = model.calls[0]
    settings = {name: value for name, value in call.body.items() if name not in ("model", "messages", "stream")}
    assert (settings, [each for each in recwarn if each.category is UserWarning]) == ({"temperature": 0, **sent}, [])
    assert call.headers.get("anthropic-version") == ("2023-06-01" if provider == "anthropic" else None)


def test_json_is_asked_for_by_each_providers_own_means(model):
    model.answer = lambda call: claude_reply("{}") if call.path.endswith("messages") else "{}"
    assert [ask(model, FOR_JSON, provider=provider)[0].text for provider in ("custom", "anthropic")] == ["{}", "{}"]
    openai, anthropic = model.calls
    strict = SCHEMA | {"additionalProperties": False}
    assert openai.body["response_format"]["json_schema"] == {"name": "reply", "schema": strict, "strict": True}
    assert anthropic.body["output_config"] == {"format": {"type": "json_schema", "schema": strict}}
    assert (openai.system, anthropic.system) == ("Judge.", "Judge.")


@pytest.mark.parametrize(
    ("refusal", "wasted"),
    [
        (failure(400, "This response_format type is unavailable now"), 1),
        (failure(422, "Extra inputs are not permitted"), 1),
        (failure(404, "No endpoints found that can handle the requested parameters."), 1),
        (failure(500), 3),
        (Raw({"choices": [{"message": {"content": "", "reasoning_content": "{}"}}]}), 1),
    ],
)
def test_an_endpoint_that_takes_no_schema_is_sent_one_only_once(model, refusal, wasted):
    model.answer = lambda call: refusal if "response_format" in call.body else "{}"
    assert [reply.text for reply in ask(model, *[FOR_JSON] * 20)] == ["{}"] * 20
    assert len(model.calls) == 20 + wasted


def test_one_bad_case_does_not_cost_the_others_their_schema(model):
    model.answer = lambda call: failure(400, "Too long") if call.user == "Long" else "{}"
    failed, reply = ask(model, Prompt("echo", None, from_user("Long"), json_schema=SCHEMA), FOR_JSON)
    assert (failed.detail, reply.text, "response_format" in model.calls[-1].body) == ("Too long", "{}", True)


@pytest.mark.parametrize(
    ("provider", "name", "usage", "cost"),
    [
        # At $1 a million tokens, a write costs $1.25, or $2 for an hour.
        ("anthropic", "claude-haiku-4-5", {"cache_creation_input_tokens": 10**5}, 0.125),
        (
            "anthropic",
            "claude-haiku-4-5",
            {"cache_creation_input_tokens": 10**5, "cache_creation": {"ephemeral_1h_input_tokens": 10**5}},
            0.2,
        ),
        ("custom", "anthropic/claude-haiku-4.5:nitro", {"prompt_tokens_details": {"cache_write_tokens": 10**5}}, 0.125),
    ],
)
def test_cache_writes_are_priced(owner, model, provider, name, usage, cost):
    if provider == "anthropic":
        usage = {"input_tokens": 0, "output_tokens": 0, **usage}
        model.answer = lambda call: claude_reply("a", usage=usage)
    else:
        usage = {"prompt_tokens": 10**5, "completion_tokens": 0, **usage}
        model.answer = lambda call: completion("a", usage)
    owner.provider(model, provider=provider, models=[name])
    challenge = owner.challenge(echo_cases(1))
    hosted, reported = owner.run(challenge), owner.begin(challenge, model_id=name)
    owner.send(reported, [{"case": 0, "agent_output": "a", "usage": usage}])
    for run in (hosted, reported):
        assert owner.trace(run["id"])["summary"]["estimated_cost_usd"] == pytest.approx(cost)


_LOADING = """
import asyncio, sys, django
django.setup()
import runs.engine.job, versalist_site.urls
from catalog.providers.endpoints import _probe
from versalist.providers.addresses import AddressPolicy
from versalist.providers.calls import Endpoint
from versalist.providers.directory import PROVIDERS

print(asyncio.run(_probe(Endpoint(PROVIDERS["custom"], sys.argv[1], "", AddressPolicy(True)), "echo"))[0])
print(sorted({"pydantic_ai", "openai", "anthropic"} & set(sys.modules)))

from tests.support.asking import ask_all
from versalist.providers.calls import PROBE, Prompt

seen = set()
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        seen.add(host)
        assert host == "127.0.0.1"
sys.addaudithook(watch)
print(asyncio.run(ask_all(sys.argv[1], [Prompt("echo", None, PROBE)]))[0].text, seen)
"""


def test_only_a_run_loads_the_library_and_it_calls_nobody_else(model):
    printed = subprocess.check_output([sys.executable, "-c", _LOADING, model.url], cwd=ROOT, text=True)
    assert printed.splitlines() == ["True", "[]", "Reply with OK. {'127.0.0.1'}"]
