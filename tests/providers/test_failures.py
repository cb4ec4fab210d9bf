import pytest

from tests.support.model_server import Raw, claude_reply, failure
from tests.support.people import echo_cases, ok

pytestmark = pytest.mark.once

HALF = {"content": "Half an ans"}
DOWN = {"code": 502, "message": "Provider returned error", "metadata": {"raw": "Upstream is down"}}


def error(status, message="No.", headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def gemini_429(*details):
    return Raw([error(429, "You exceeded your current quota", code=429, details=details).body], 429)


@pytest.mark.parametrize(
    ("reply", "cause", "words", "calls"),
    [
        (Raw({"error": DOWN}), "provider_error", "Upstream is down", 3),
        (Raw({"error": "sk-test is busy"}), "provider_error", "[key] is busy", 3),
        (Raw({"choices": [{"message": HALF, "error": DOWN}]}), "provider_error", "Upstream is down", 3),
        (Raw({"choices": [{"message": HALF, "finish_reason": "error"}]}), "provider_error", "reason was error", 3),
        (
            Raw({"choices": [{"message": HALF, "finish_reason": "insufficient_system_resource"}]}),
            "provider_error",
            "insufficient_system_resource",
            3,
        ),
        (Raw({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "policy_denied", "policy", 1),
        (error(429, headers={"x-should-retry": "false"}), "provider_error", "HTTP 429", 1),
        (error(500, headers={"x-should-retry": "false"}), "provider_error", "HTTP 500", 1),
        (error(424, headers={"x-should-retry": "true"}), "provider_error", "HTTP 424", 3),
        (error(429, "Request too large for gpt-4o on tokens per min"), "provider_error", "too large", 1),
    ],
)
def test_a_failure_of_one_case_is_void_in_the_providers_words(runner, model, reply, cause, words, calls):
    model.answer = lambda call: reply if call.user == "text 1" else call.user
    run = runner.run(runner.challenge(echo_cases(2)))
    step = run["steps"][0]
    assert (step["failure_cause"], words in str(step["trials"]), len(model.calls)) == (cause, True, calls + 1)
    assert run["partial_score_percentage"] == 100


def test_an_error_inside_anthropics_200_is_tried_again(owner, model):
    replies = iter([Raw({"type": "error", "error": {"type": "overloaded_error"}}), claude_reply("text 1")])
    model.answer = lambda call: next(replies)
    owner.provider(model, provider="anthropic")
    assert owner.run(owner.challenge(echo_cases(1)))["score_percentage"] == 100


@pytest.mark.parametrize(
    "reply",
    [
        gemini_429({"violations": [{"quotaId": "GenerateRequestsPerMinute"}]}, {"retryDelay": "0.3s"}),
        error(429, headers={"retry-after-ms": 300}),
        error(402, headers={"retry-after": 0.3}, code=402, metadata={"limit_source": "openrouter_in_flight_budget"}),
    ],
)
def test_a_call_waits_as_long_as_it_is_asked_to(owner, model, reply):
    owner.provider(model, max_concurrency=1)
    model.answer = lambda call: reply if len(model.calls) == 1 else call.user
    assert owner.run(owner.challenge())["score_percentage"] == 100
    assert model.calls[1].at - model.calls[0].at >= 0.3


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(429, type="insufficient_quota", code=None), "out of credit"),
        (error(429, type="insufficient_quota", code="a_code_of_next_year"), "out of credit"),
        (error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "spending limit"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), "out of credit"),
        (error(402, metadata={"limit_source": "openrouter_credits"}), "out of credit"),
        (error(200, code=402), "out of credit"),
        (gemini_429({"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {"retryDelay": "3s"}), "today"),
        (gemini_429({"retryDelay": "7200s"}), "wait of 7,200 s"),
    ],
)
def test_an_exhausted_account_stops_the_run(owner, model, reply, words):
    owner.provider(model, max_concurrency=2)
    model.answer = lambda call: reply
    run = owner.run(owner.challenge(echo_cases(50)))
    assert (run["status"], words in run["error_message"], len(model.calls) <= 2) == ("failed", True, True)


@pytest.mark.parametrize(
    ("field", "message", "named"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model.", "temperature = 0.2"),
        ("temperature", "Invalid request.", "temperature = 0.2"),
        ("seed", "Invalid request.", "seed = 7"),
        ("max_tokens", "max_tokens is too large: 9000.", "max_output_tokens = 9000"),
    ],
)
def test_a_refused_setting_stops_the_run_and_is_named(owner, model, field, message, named):
    owner.provider(model, max_concurrency=2)
    model.answer = lambda call: failure(400, message) if field in call.body else call.user
    private = [case | {"private": True} for case in echo_cases(50)]
    run = owner.run(owner.challenge(private), temperature=0.2, seed=7, max_output_tokens=9000)
    assert (run["status"], f"refuses the setting {named}" in run["error_message"]) == ("failed", True)
    assert sum(call.user.startswith("text") for call in model.calls) <= 3


@pytest.mark.parametrize("status", [200, 500])
def test_a_refused_setting_that_a_gateway_passes_on_stops_the_run(owner, model, status):
    owner.provider(model, max_concurrency=1)
    model.answer = lambda call: error(status, "`temperature` is deprecated for this model.", code=400)
    run = owner.run(owner.challenge(echo_cases(50)), temperature=0)
    assert ("refuses the setting temperature = 0" in run["error_message"], len(model.calls)) == (True, 4)


def test_a_case_that_leaves_no_room_for_the_answer_is_not_a_refused_setting(owner, model):
    owner.provider(model, max_concurrency=1)
    too_long = failure(400, "'max_tokens' is too large: 500. Your request has 4000 input tokens.")
    model.answer = lambda call: too_long if call.user == "text 1" else call.user
    assert owner.run(owner.challenge(echo_cases(5)), max_output_tokens=500)["scored_step_count"] == 4


def reasoning_model(call):
    if "max_tokens" in call.body:
        return failure(
            400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        )
    if call.body.get("max_completion_tokens", 1_000) < 100:
        return failure(400, "Could not finish the message because max_tokens or model output limit was reached.")
    return call.user


@pytest.mark.parametrize("provider", ["custom", "openai"])
def test_a_reasoning_model_passes_its_test_and_takes_a_limit(owner, model, provider):
    model.answer = reasoning_model
    saved = owner.provider(model, provider=provider)
    assert ok(owner.post(f"/api/v1/integrations/{saved['id']}/test"))["ok"]
    assert owner.run(owner.challenge(), max_output_tokens=500)["score_percentage"] == 100
    assert model.calls[-1].body["max_completion_tokens"] == 500


def test_an_address_that_cannot_be_dialled_is_refused_on_saving(owner):
    body = {"provider": "custom", "base_url": "http://999.0.0.1/v1", "models": ["echo"]}
    assert "must look like" in owner.post("/api/v1/integrations", body).text
