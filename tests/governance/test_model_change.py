"""A change of model alone is proposed, compared and released."""

import pytest

from tests.support.governance import promote, register, statement_of, verified
from tests.support.people import ok
from tests.support.tabs import open_tab

pytestmark = pytest.mark.once


def test_another_model_that_holds_the_score_is_released(loop, model, tmp_path, capsys):
    loop.owner.provider(model, models=["echo", "small"])
    ok(loop.admin.post("/api/v1/models/approvals", {"model_id": "local/small", "snapshot_date": "2026-02-02"}))
    tab = open_tab(loop.owner, "/skill-bundles/skill/propose")
    assert "only the model that changes" in tab.refused(rationale="Cheaper").words
    at = tab.save(rationale="Cheaper", model_only="on").url
    assert "This is a change of model" in loop.owner.page(at)
    amendment = {"id": at.rpartition("/")[2]}
    assert register(loop.owner, amendment, loop.challenge).status_code == 400

    decision = loop.compare(amendment, model_id="local/small", baseline_model_id="local/echo", goal="hold")["decision"]
    read = loop.read(amendment)
    assert (decision["outcome"], read["summary"]) == ("promote", "Ready to release.")
    assert all(gate["passed"] for gate in read["gates"])
    assert "loses at most 5 points" in [gate["limit"] for gate in read["gates"]]

    release = ok(promote(loop.admin, decision))
    statement = statement_of(release["package"])
    frozen = statement["comparison"]
    sides = [frozen[name] for name in ("baseline_model_id", "baseline_snapshot_date", "model_id", "snapshot_date")]
    assert sides == ["local/echo", "2026-01-01", "local/small", "2026-02-02"]
    assert (frozen["goal"], frozen["budget"]["rounds"] > 1, statement["decision"]["is_exact"]) == ("hold", True, True)
    assert statement["skill"]["content_hash"] == statement["replaced"]["content_hash"]
    printed = verified(loop.owner, release, tmp_path, capsys)
    assert "evaluation-decision-policy-v2, with the goal hold, on local/echo to local/small" in printed
    assert "exact for these cases" in printed
