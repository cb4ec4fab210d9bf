"""Storing and reading results, on the same work as Phoenix and MLflow are given."""

import random
import statistics
import time

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.harness import fetch_ms, product, report, seconds
from benchmarks.pages import shown_ms
from tests.support.browser import chromium
from tests.support.sql import sql

CASES, SCORES, SPANS = 200, ("correctness", "safety", "tool_use"), 20_000


def span_batches(count, per_trace, seed):
    """Protobuf exports of 500 spans. A trace is an agent's span over alternating chat and tool spans."""
    chance, now = random.Random(seed), time.time_ns()
    requests = [ExportTraceServiceRequest() for _ in range(0, count, 500)]
    scopes = [request.resource_spans.add().scope_spans.add() for request in requests]
    for index in range(count):
        place = index % per_trace
        if place == 0:
            trace_id, root = chance.randbytes(16), chance.randbytes(8)
        is_root, started = place == per_trace - 1, now + index * 10**7
        span = scopes[index // 500].spans.add(trace_id=trace_id, name="work", start_time_unix_nano=started)
        span.span_id, span.parent_span_id = (root, b"") if is_root else (chance.randbytes(8), root)
        span.end_time_unix_nano = started + 9 * 10**6
        for key, value in attributes(
            chance, "invoke_agent" if is_root else "execute_tool" if place % 2 else "chat"
        ).items():
            setattr(
                span.attributes.add(key=f"gen_ai.{key}").value,
                "int_value" if isinstance(value, int) else "string_value",
                value,
            )
    return [request.SerializeToString() for request in requests]


def attributes(chance, operation):
    if operation != "chat":
        return {"operation.name": operation, "tool.name": "search", "tool.type": "function", "tool.call.id": "call"}
    usage = {"usage.input_tokens": chance.randint(100, 4_000), "usage.output_tokens": chance.randint(10, 800)}
    models = {"provider.name": "openai", "request.model": "gpt-4o", "response.model": "gpt-4o"}
    return {
        "operation.name": operation,
        "response.id": chance.randbytes(8).hex(),
        "request.max_tokens": 1024,
        **models,
        **usage,
    }


def begin(account, challenge):
    return (
        account.api.post("/api/v1/runs", json={"challenge_id": challenge["id"], "model_id": "bench"})
        .raise_for_status()
        .json()
    )


def report_run(account, challenge, seed):
    begun, chance = begin(account, challenge), random.Random(seed)
    steps = [
        {
            "gold_item_id": case["gold_item_id"],
            "agent_output": "; ".join(f"{name}: {chance.randint(0, 1)}" for name in SCORES),
        }
        for case in begun["cases"]
    ]
    for start in range(0, len(steps), 1_000):
        account.api.post(
            f"/api/v1/runs/{begun['id']}/steps", json={"steps": steps[start : start + 1_000]}
        ).raise_for_status()
    assert account.api.post(f"/api/v1/runs/{begun['id']}/complete", json={}).json()["scored_step_count"] == len(steps)
    return begun["id"]


def scored_challenge(account, size):
    dimensions = [{"id": name, "scorer": {"kind": "exact", "field": name}} for name in SCORES]
    expected = "; ".join(f"{name}: 1" for name in SCORES)
    return account.challenge(
        [{"input": f"Question {n}", "expected": expected} for n in range(size)], dimensions=dimensions
    )


def store_spans(account, challenge, bodies, count):
    """Returns the run, and the seconds until every span is readable."""
    run_id = begin(account, challenge)["id"]
    headers = {"content-type": "application/x-protobuf", "x-versalist-run-id": run_id}

    def work():
        for body in bodies:
            account.api.post("/v1/traces", content=body, headers=headers).raise_for_status()
        assert account.get(f"/api/episodes/{run_id}/trace", limit=1)["summary"]["event_count"] == count

    return run_id, seconds(work)


def main():
    with product() as account:
        challenge, runs = scored_challenge(account, CASES), []
        taken = [seconds(lambda seed=seed: runs.append(report_run(account, challenge, seed))) for seed in range(50)]
        report("cases_stored", per_second=CASES / statistics.median(taken))
        taken = [store_spans(account, challenge, span_batches(SPANS, 20, seed), SPANS)[1] for seed in range(3)]
        report("spans_stored", per_second=SPANS / statistics.median(taken))
        traced, _ = store_spans(account, challenge, span_batches(1_000, 1_000, 9), 1_000)
        # As the peers' databases are, before they are read.
        sql(account.server, "ANALYZE")
        pair = f"baseline={runs[0]}&candidate={runs[1]}"
        for name, path in {
            "list_50_runs": "/api/episodes?limit=50",
            "run_200_cases": f"/api/episodes/{runs[0]}",
            "trace_1000_spans": f"/api/episodes/{traced}/trace",
            "compare_200_cases": f"/api/episodes/compare?{pair}",
        }.items():
            report(name, ms=fetch_ms(account.api, path))
        with chromium() as browser:
            for name, path, text in [
                ("run_page_shown", f"/runs/{runs[0]}", "Question"),
                ("comparison_page_shown", f"/compare?{pair}", "Question"),
                ("trace_page_shown", f"/runs/{traced}", "gpt-4o"),
            ]:
                report(name, ms=shown_ms(browser, account, path, text)[0])
        large = scored_challenge(account, 10_000)
        taken = [seconds(lambda seed=seed: runs.append(report_run(account, large, seed))) for seed in range(2)]
        report("cases_stored_10000", per_second=10_000 / min(taken))
        report(
            "compare_10000_cases",
            ms=fetch_ms(account.api, f"/api/episodes/compare?baseline={runs[-2]}&candidate={runs[-1]}", 3),
        )
