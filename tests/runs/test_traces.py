import pytest
from django.db import connection
from genai_prices import Usage, calc_price

from accounts.models import Workspace
from tests.support.model_server import completion
from tests.support.people import echo_cases


def summary_for(owner, model, usage, name="gpt-4o"):
    owner.provider(model, models=[name])
    model.answer = lambda call: completion(call.user, usage)
    return owner.trace(owner.run(owner.challenge(echo_cases(1)))["id"])["summary"]


def test_cached_tokens_are_priced_as_cached(owner, model):
    usage = {"prompt_tokens": 17_903, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 17_817}}
    summary = summary_for(owner, model, usage)
    rates = calc_price(Usage(input_tokens=1), "gpt-4o", provider_id="openai").model_price
    assert summary["estimated_cost_usd"] == pytest.approx(
        float(86 * rates.input_mtok + 17_817 * rates.cache_read_mtok) / 1e6
    )
    assert (summary["input_tokens"], summary["price_sources"]) == (17_903, ["list price of OpenAI gpt-4o"])


@pytest.mark.parametrize("completion_tokens", [1_970, 1_014])
def test_reasoning_tokens_count_once_wherever_the_provider_puts_them(owner, model, completion_tokens):
    usage = {"prompt_tokens": 30, "completion_tokens": completion_tokens, "total_tokens": 2_000}
    summary = summary_for(owner, model, usage | {"completion_tokens_details": {"reasoning_tokens": 956}})
    assert (summary["output_tokens"], summary["total_tokens"]) == (1_970, 2_000)


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": -1, "completion_tokens": 10**30}, "none"])
def test_not_measured_is_not_zero(owner, model, usage):
    summary = summary_for(owner, model, usage)
    assert (summary["calls"], summary["total_tokens"]) == (1, None)
    assert summary["estimated_cost_usd"] == summary["assumed_cost_usd"] == pytest.approx(0.002505)


def test_ones_own_copy_of_an_open_model_has_no_price(owner, model):
    summary = summary_for(owner, model, {"prompt_tokens": 1, "completion_tokens": 1}, "gpt-oss-120b")
    assert (summary["estimated_cost_usd"], summary["unpriced_call_count"]) == (None, 1)


def test_private_cases_add_to_totals_and_leave_no_event(runner):
    run = runner.run(runner.challenge([*echo_cases(2), {"input": "hidden", "expected": "x", "private": True}]))
    trace = runner.trace(run["id"])
    assert [trace["summary"][name] for name in ("calls", "total_tokens", "event_count", "dropped_event_count")] == [
        3,
        45,
        4,
        0,
    ]
    assert ({event["step"] for event in trace["events"]}, trace["summary"]["may_be_incomplete"]) == ({1, 2}, False)
    assert [len(digest) for digest in trace["provenance"].values() if digest] == [64] * 4


def test_digests_repeat_for_one_owner_only(runner, teammate, model):
    teammate.provider(model)
    challenge = runner.challenge(echo_cases(1))
    first, again, theirs = (
        who.trace(who.run(challenge)["id"])["events"][1]["output_digest"] for who in (runner, runner, teammate)
    )
    assert first == again != theirs


def test_events_past_the_limit_count_as_dropped(runner, monkeypatch):
    monkeypatch.setattr("versalist.limits.TRACE_EVENTS", 15)
    run = runner.run(runner.challenge(echo_cases(10)))
    summary = runner.trace(run["id"])["summary"]
    assert [summary[name] for name in ("event_count", "dropped_event_count", "observed_drop_rate", "calls")] == [
        15,
        5,
        0.25,
        10,
    ]
    assert "5 events dropped: 25.0%, above the 1% target" in runner.page(f"/runs/{run['id']}/trace")


def test_a_failure_to_capture_never_fails_a_run(runner, monkeypatch):
    monkeypatch.setattr(
        "runs.recording.tracing.bulk_insert", lambda *_: connection.cursor().execute("SELECT * FROM nowhere")
    )
    run = runner.run(runner.challenge())
    assert (run["score_percentage"], runner.trace(run["id"])["summary"]["observed_drop_rate"]) == (100, 1)


def test_without_capture_only_totals_are_kept(runner):
    Workspace.objects.update(captures_traces=False)
    trace = runner.trace(runner.run(runner.challenge())["id"])
    assert (trace["events"], trace["summary"]["captured"], trace["summary"]["calls"]) == ([], False, 3)


def test_events_page_on(runner):
    run = runner.run(runner.challenge())
    first = runner.trace(run["id"], limit=4)
    rest = runner.trace(run["id"], offset=first["next_offset"])
    assert (first["events"] + rest["events"], rest["next_offset"]) == (runner.trace(run["id"])["events"], None)


def test_equal_outputs_of_different_cases_have_different_digests(runner, model):
    model.answer = lambda call: "text 1"
    events = runner.trace(runner.run(runner.challenge())["id"])["events"]
    assert len({event["output_digest"] for event in events if event["type"] == "model_call"}) == 3
