from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from common.db.time_spans import TimeSpan
from runs.models import Run, RunCount
from runs.recording.counts import merge_counts
from runs.recording.periods import periods_holding, periods_of, remainders_of
from tests.support.people import ok

FAILURES = "/api/v1/corpus/failures"
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
near = st.integers(-40, 40).flatmap(
    lambda count: st.sampled_from([1, 450, 900, 14_400, 10**6, 10**7]).map(
        lambda unit: NOON + timedelta(0, count * unit)
    )
)


@given(st.none() | near, st.none() | near, near)
def test_a_moment_is_counted_once_within_a_span_and_never_outside(since, before, moment):
    def holds(span):
        return (span.since is None or span.since <= moment) and (span.before is None or moment < span.before)

    span = TimeSpan(since, before)
    periods, remainders = periods_of(span), remainders_of(span)
    assert sum(map(periods.count, periods_holding(moment))) + sum(map(holds, remainders)) == holds(span)
    assert len(periods) < 170
    assert all(each.before - each.since < timedelta(minutes=30) for each in remainders)


def report_at(caller, challenge, moment, outputs, **fields):
    """Reports a run as if it had begun at that moment. Each None is a case that timed out."""
    begun = caller.begin(challenge, **fields)
    Run.objects.filter(id=begun["id"]).update(created_at=moment)
    void = {"error": "Too slow", "failure_cause": "timeout"}
    ok(
        caller.send(
            begun, [{"case": n, **({"agent_output": text} if text else void)} for n, text in enumerate(outputs)]
        )
    )
    return caller.complete(begun)


@pytest.mark.parametrize("merges", [False, True])
def test_failure_totals_agree_with_their_rows(owner, teammate, merges):
    challenge, other = owner.challenge(), owner.challenge(slug="other")
    minutes = [0, 7, 15, 16, 600, 60 * 24 * 50]
    runs = [report_at(owner, challenge, NOON + timedelta(minutes=each), ["a", None, None]) for each in minutes]
    report_at(owner, other, NOON, [None, "b", "c"], model_id="another")
    report_at(owner, challenge, NOON, [None, None, None], visibility="private")
    if merges:
        merge_counts()
    assert owner.client.delete(f"/api/episodes/{runs[4]['id']}").status_code == 204
    if merges:
        merge_counts()
        assert not RunCount.objects.exclude(batch=0).exists()
    queries = [
        ({}, 11),
        ({"from": "2026-06-01T12:07:00Z"}, 8),
        ({"from": "2026-06-01T12:01:00Z", "to": "2026-06-01T12:15:30Z"}, 4),
        ({"from": "2026-06-01T12:01:00Z", "to": "2026-06-01T12:08:00Z"}, 2),
        ({"from": "2026-06-01", "to": "2026-06-01"}, 9),
        ({"from": "2026-07-01", "to": "2026-06-01"}, 0),
        ({"model_id": "another"}, 1),
        ({"challenge_id": challenge["id"], "to": "2026-06-30"}, 8),
        ({"failure_class": "provider_error"}, 0),
    ]
    for query, steps in queries:
        found = ok(teammate.get(FAILURES, **query))
        assert found["steps_by_class"]["timeout"] == sum(row["step_count"] for row in found["items"]) == steps, query
        assert found["total"] == len(found["items"])
    assert ok(owner.get(FAILURES))["steps_by_class"]["timeout"] == 14


def test_weeks_follow_the_readers_zone_and_hide_private_runs(runner, teammate):
    challenge, today = runner.challenge(), timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    monday = today - timedelta(days=today.weekday(), weeks=3)
    for hours, visibility in [(-6, "workspace"), (-5.75, "workspace"), (1, "workspace"), (1, "private")]:
        run_id = runner.start(challenge, visibility=visibility)
        Run.objects.filter(id=run_id).update(created_at=monday + timedelta(hours=hours))
        runner.execute(run_id)

    def weeks(reader):
        found = reader.get("/governance").context["weeks"]
        counts = Counter({week["week_start"]: week["qualified_runs"] for week in found})
        return [counts[(monday - timedelta(weeks=back)).date()] for back in (1, 0)]

    assert (weeks(runner), weeks(teammate)) == ([2, 2], [2, 1])
    teammate.user.time_zone = "Asia/Kathmandu"
    teammate.user.save()
    assert weeks(teammate) == [1, 2]


def test_my_challenges_counts_finished_and_unfinished_runs_but_not_deleted_ones(owner, teammate):
    challenge = teammate.challenge()
    first, _ = (owner.report(challenge, ["a", "b", "c"]) for _ in range(2))
    teammate.report(challenge, ["a", "b", "c"])
    owner.begin(challenge)
    owner.client.delete(f"/api/episodes/{first['id']}")
    assert [count for _, count, _ in owner.get("/my-challenges").context["rows"]] == [2]
