import gzip
import json
import random
from datetime import timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from accounts.models import Workspace
from runs.models import Run, TraceEvent
from runs.reported.stored_spans import stored_relatives
from tests.support.needs import sample
from tests.support.people import Caller, echo_cases, ok
from versalist.formats.otlp.json_form import spans_in

TRACE = "5b8efff798038103d269b633813fc60c"


def span(number, parent=None, trace=TRACE, **attributes):
    typed = {
        name.replace("__", "."): {"intValue" if isinstance(v, int) else "stringValue": str(v)}
        for name, v in attributes.items()
    }
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": "SPAN_TEXT",
        "startTimeUnixNano": str(1_700_000_000 * 10**9 + number * 10**6),
        "endTimeUnixNano": str(1_700_000_001 * 10**9),
        "attributes": [{"key": key, "value": value} for key, value in typed.items()],
    }


def chat(number, parent, tokens):
    usage = {"gen_ai__usage__input_tokens": tokens, "gen_ai__usage__output_tokens": 0}
    return span(number, parent, gen_ai__operation__name="chat", gen_ai__request__model="gpt-4o", **usage)


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def send(caller, run, *spans):
    return caller.post("/v1/traces", export(*spans), **{"x-versalist-run-id": run["id"]})


@pytest.fixture
def run(owner):
    return owner.begin(owner.challenge())


@pytest.mark.parametrize("reported_input", [100_000, 0])
def test_cache_writes_are_priced_whether_or_not_the_input_counts_them(owner, run, reported_input):
    counts = {"input_tokens": reported_input, "output_tokens": 0, "cache_creation__input_tokens": 100_000}
    usage = {f"gen_ai__usage__{name}": count for name, count in counts.items()}
    send(owner, run, span(1, gen_ai__operation__name="chat", gen_ai__request__model="claude-haiku-4-5", **usage))
    assert owner.trace(run["id"])["summary"]["estimated_cost_usd"] == pytest.approx(0.125)


def test_metadata_is_kept_and_text_is_not(owner, run):
    said = {
        "gen_ai__input__messages": "SPAN_TEXT",
        "input__value": "SPAN_TEXT",
        "gen_ai__tool__call__arguments": "SPAN_TEXT",
    }
    tool = span(2, 1, openinference__span__kind="TOOL", tool__name="search", **said)
    tool |= {"status": {"code": 2, "message": "SPAN_TEXT"}, "events": [{"name": "SPAN_TEXT"}]}
    assert ok(send(owner, run, span(1, gen_ai__request__model="a SPAN_TEXT sentence"), tool)) == {}
    first, second = owner.trace(run["id"])["events"]
    assert (first["trace_id"], first["span_id"], first["type"]) == (TRACE, "0000000000000001", "agent_turn")
    assert (second["type"], second["name"], second["status"], second["latency_ms"]) == (
        "tool_call",
        "search",
        "error",
        998,
    )
    assert "SPAN_TEXT" not in str([*TraceEvent.objects.values(), *Run.objects.values()])


@pytest.mark.parametrize("order", list(permutations(range(4)))[::3])
def test_nested_usage_counts_once_in_any_order_and_resent(owner, run, order):
    spans = [chat(1, None, 124), span(2, 1), chat(3, 2, 61), chat(4, 2, 63)]
    for index in order:
        ok(send(owner, run, spans[index]))
    ok(send(owner, run, *spans, *spans))
    trace = owner.trace(run["id"])
    assert [trace["summary"][name] for name in ("total_tokens", "calls", "event_count", "orphan_event_count")] == [
        124,
        2,
        4,
        0,
    ]
    assert trace["summary"]["estimated_cost_usd"] == pytest.approx(
        sum(each["estimated_cost_usd"] or 0 for each in trace["events"])
    )


def test_steps_usage_gives_way_to_spans(owner, run):
    ok(owner.send(run, [{"case": 0, "agent_output": "x", "usage": {"input_tokens": 61, "output_tokens": 0}}]))
    ok(send(owner, run, chat(1, None, 61)))
    assert owner.trace(run["id"])["summary"]["total_tokens"] == 61


def test_a_span_whose_parent_never_arrives_is_shown(owner, run):
    owner.complete(run)
    ok(send(owner, run, chat(2, 1, 5), span(3, 4), span(4, 3)))
    page = owner.page(f"/runs/{run['id']}/trace")
    assert ("The parent of 1 span never arrived" in page, page.count('class="depth-')) == (True, 3)


def test_spans_find_their_run_and_step(owner, run):
    ok(owner.post("/v1/traces", export(span(2, 1, versalist__run__id=run["id"]))))
    ok(
        owner.post(
            "/v1/traces", export(span(1, versalist__run__id=run["id"], versalist__case__key="k2", versalist__trial=1))
        )
    )
    assert [(event["step"], event["trial"]) for event in owner.trace(run["id"])["events"]] == [(2, 1), (2, 1)]


def test_rejected_spans_are_reported_and_the_rest_stored(owner, run, monkeypatch):
    monkeypatch.setattr("versalist.limits.TRACE_EVENTS", 2)
    mine = {"versalist__run__id": run["id"]}
    spans = [span(1, trace="abc", **mine), span(0, **mine), span(2), *(span(n, **mine) for n in (3, 4, 5))]
    partial = ok(owner.post("/v1/traces", export(*spans)))["partialSuccess"]
    assert (partial["rejectedSpans"], "Name the run" in partial["errorMessage"]) == ("4", True)
    summary = owner.trace(run["id"])["summary"]
    assert (summary["event_count"], summary["dropped_event_count"]) == (2, 1)


def test_only_ones_own_self_reported_run_takes_spans(runner, teammate, stranger, signed_out, run):
    hosted = {"id": runner.start(runner.challenge())}
    attempts = [(teammate, run), (stranger, run), (signed_out, run), (runner, hosted), (runner, {"id": "nothing"})]
    assert [send(caller, target, span(1)).status_code for caller, target in attempts] == [403, 404, 401, 403, 404]
    Workspace.objects.update(captures_traces=False)
    assert (send(runner, run, span(1)).status_code, TraceEvent.objects.count()) == (403, 0)


def test_a_trace_token_is_good_for_that_trace_alone(owner, run):
    agent, other = Caller(**{"x-api-key": run["trace_token"]}), owner.begin(owner.challenge())
    ok(agent.post("/v1/traces", export(span(1))))
    assert send(agent, other, span(1)).status_code == 404
    assert [agent.get(f"/api/episodes/{run['id']}").status_code, agent.send(run, []).status_code] == [401, 401]
    assert send(Caller(**{"x-api-key": run["trace_token"][:-2]}), run, span(2)).status_code == 401
    Run.objects.update(finished_at=timezone.now() - timedelta(hours=1))
    assert (send(agent, run, span(2)).status_code, TraceEvent.objects.count()) == (401, 1)


@pytest.mark.parametrize(
    ("body", "kind", "encoding", "status", "cause"),
    [
        (gzip.compress(json.dumps(export(span(1))).encode()), "json", "gzip", 200, "{}"),
        (gzip.compress(b"{}")[:-6], "json", "gzip", 400, "cut short"),
        (gzip.compress(b" " * 70_000_000, 1), "json", "gzip", 413, "64 MB"),
        (b"[" * 5_000, "json", "identity", 400, "200 levels"),
        (b'{"resourceSpans": [3]}', "json", "identity", 400, "shape"),
        (b'{"spans": []}', "json", "identity", 400, "no `resourceSpans`"),
        (b"\x0a\xff\xff", "x-protobuf", "identity", 400, "malformed"),
        (b"{}", "xml", "identity", 415, "application/json"),
    ],
    ids=range(8),
)
def test_bodies(owner, run, body, kind, encoding, status, cause):
    headers = {"x-versalist-run-id": run["id"], "content-encoding": encoding}
    response = owner.client.post("/v1/traces", body, content_type=f"application/{kind}", headers=headers)
    assert (response.status_code, cause.encode() in response.content) == (status, True)


@pytest.mark.parametrize("name", ["otlp/rag-agent_openinference.json", "otlp/kagent_genai_tempo-export.json"])
def test_public_traces(owner, run, name):
    counted = json.loads(sample("expected.json").read_text())[name]["counted"]
    for _ in range(2):
        assert owner.upload(sample(name), query=f"?run={run['id']}")[0].spans == counted["spans"]
    trace = owner.trace(run["id"])
    ours = [
        trace["summary"][field]
        for field in ("event_count", "input_tokens", "output_tokens", "orphan_event_count", "errors")
    ]
    assert ours == [
        counted[field]
        for field in ("spans", "input_tokens", "output_tokens", "spans_with_missing_parent", "error_spans")
    ]
    assert sum(event["input_tokens"] is not None for event in trace["events"]) == counted["model_calls_with_usage"]
    assert "belongs to a run" in owner.upload(sample(name))[0].problem.message


def test_spans_give_their_trial_its_usage(owner):
    run = owner.report(owner.challenge(echo_cases(1)), ["x"])
    ok(send(owner, run, span(1, versalist__case__key="k1"), chat(2, 1, 61), chat(3, 1, 63)))
    assert (
        owner.episode(run["id"])["steps"][0]["trials"][0]["input_tokens"]
        == owner.compare(run, run)["baseline"]["mean_tokens"]
        == 124
    )


@pytest.mark.parametrize("generations", [2, 50])
@pytest.mark.parametrize("seed", range(3))
def test_a_long_trace_comes_out_the_same_however_it_is_sent(owner, monkeypatch, seed, generations):
    monkeypatch.setattr("runs.reported.stored_spans._SHORT_TRACE", 0)
    monkeypatch.setattr("runs.reported.stored_spans._MAX_GENERATIONS", generations)
    chance, challenge, spans = random.Random(seed), owner.challenge(), []
    for number in range(1, 31):
        parent = 99 if number % 13 == 0 else max(0, number - chance.randint(1, 4))
        named = {"versalist__case__key": chance.choice(["k1", "k2"])} if number % 5 == 3 else {}
        used = {"gen_ai__usage__input_tokens": number} if chance.random() < 0.4 else {}
        spans.append(span(number, parent, **named, **used))
    chance.shuffle(spans)
    whole, pieces = owner.begin(challenge), owner.begin(challenge)
    ok(send(owner, whole, *spans))
    for start in range(0, 30, 2):
        ok(send(owner, pieces, *spans[start : start + 3]))

    def outline(run):
        trace = owner.trace(run["id"])
        events = [(each["span_id"], each["step"], each["input_tokens"]) for each in trace["events"]]
        return events, [trace["summary"][name] for name in ("input_tokens", "calls", "orphan_event_count")]

    assert outline(pieces) == outline(whole)


def test_an_export_reads_back_little_of_a_long_trace(owner, run):
    ok(send(owner, run, span(1), span(2, 1), *(span(number, 1) for number in range(3, 300))))
    [added] = spans_in(export(span(300, 2)))
    assert set(stored_relatives(Run.objects.get(), [added])[TRACE]) == {f"{number:016x}" for number in (1, 2)}


def test_an_export_names_only_so_many_runs(owner, run, monkeypatch):
    monkeypatch.setattr("versalist.limits.EXPORT_RUNS", 1)
    spans = [span(1, versalist__run__id=run["id"]), span(2, versalist__run__id="other")]
    assert (owner.post("/v1/traces", export(*spans)).status_code, TraceEvent.objects.count()) == (413, 0)
