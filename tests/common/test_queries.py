import uuid

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import given
from hypothesis import strategies as st

from catalog.models import Case
from common.db.queries import among
from runs.models import Run, RunCount, Step, TraceEvent, Trial
from tests.support.people import echo_cases


def test_among_selects_exactly_the_numbers_given(owner):
    owner.challenge(echo_cases(8))

    @given(st.lists(st.sampled_from(list(Case.objects.values_list("id", flat=True))), max_size=8))
    def check(numbers):
        found = Case.objects.filter(among("id", numbers)).values_list("id", flat=True)
        assert sorted(found) == sorted(set(numbers))

    check()


def test_postgresql_keeps_the_plan_of_a_repeated_read(owner):
    if connection.vendor != "postgresql":
        pytest.skip("only PostgreSQL keeps plans")
    challenge = owner.challenge()
    runs = [owner.report(challenge, [answer]) for answer in ("text 1", "wrong")]
    for _ in range(12):
        assert [owner.episode(run["id"])["steps"][0]["agent_output"] for run in runs] == ["text 1", "wrong"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements")
        assert any('FROM "runs_run"' in statement for (statement,) in cursor.fetchall())


@pytest.mark.parametrize(
    ("table", "column", "missing"),
    [
        (Step, "run_id", uuid.UUID(int=1)),
        (Step, "case_id", 10**9),
        (Trial, "run_id", uuid.UUID(int=1)),
        (TraceEvent, "run_id", uuid.UUID(int=1)),
        (RunCount, "workspace_id", uuid.UUID(int=1)),
    ],
)
def test_the_database_refuses_a_result_that_refers_to_nothing(runner, table, column, missing):
    runner.run(runner.challenge())
    assert Run.objects.get().status == "completed"
    with pytest.raises(IntegrityError, match=r"(?i)foreign key"), transaction.atomic():
        table.objects.update(**{column: missing})
        connection.check_constraints()
