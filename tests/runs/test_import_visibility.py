from corpus.models import Failure
from runs.models import Run
from runs.recording.counts import Measure, counts_of
from runs.recording.periods import periods_holding
from tests.support.markers import imported


def failures_counted(person):
    periods = list(periods_holding(Run.objects.earliest("created_at").created_at))[:1]
    return sum(counts_of(person.actor, Measure.FAILURES, periods).values_list("steps", flat=True))


def test_a_public_import_uploaded_again_as_private_is_private(owner, teammate, signed_out):
    run = imported(owner, 0, "public")
    assert failures_counted(teammate) == failures_counted(owner) > 0
    again = imported(owner, 0, "private")
    assert (again["id"], again["visibility"]) == (run["id"], "private")
    for reader in (teammate, signed_out):
        assert reader.get(f"/runs/{run['id']}").status_code != 200
    assert teammate.get(f"/challenges/{run['challenge_id']}").status_code == 404
    assert failures_counted(teammate) == 0 < failures_counted(owner)
    assert set(Failure.objects.values_list("private_to", flat=True)) == {owner.user.id}

    assert imported(owner, 0, "workspace")["visibility"] == "private"
    assert imported(owner, 1, "private")["challenge_id"] == run["challenge_id"]
    assert imported(teammate, 0, "workspace")["challenge_id"] != run["challenge_id"]


def test_a_challenge_that_others_use_stays_theirs(owner, teammate):
    theirs = imported(teammate, 0, "workspace")
    imported(owner, 0, "public")
    assert imported(owner, 0, "private")["visibility"] == "private"
    assert teammate.get(f"/challenges/{theirs['challenge_id']}").status_code == 200
