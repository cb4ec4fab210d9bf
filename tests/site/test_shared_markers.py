"""Walks the routes that show runs, as each kind of reader, while outputs are shared and once they no longer are."""

import re

import pytest

from tests.site.test_access import visit
from tests.support.access_rules import declared
from tests.support.markers import (
    CASE_TEXT,
    IMPORTED_TEXT,
    NEVER_STORED,
    OWNERS_ONLY,
    PRIVATE_CASE,
    plant,
    self_reported,
)
from tests.support.people import Person, ok

pytestmark = pytest.mark.once

SHOWS_RUNS = re.compile(r"run_id|episodes|compar|corpus|sweep_id|company/export|^workspace$|^api/challenges/<")


def walk(cast, values, origin):
    """The markers that each reader finds. Nobody here may read a payload, or a private case."""
    seen = {name: set() for name in cast}
    for route, rule in declared():
        is_read = rule.method == "GET" or route == "company/export"
        if is_read and SHOWS_RUNS.search(route) and rule.origin in (None, origin) and "local-runs" not in route:
            for name, caller in cast.items():
                if route.startswith("api/") or not name.endswith("key"):
                    for query in rule.queries[:3]:
                        status, text = visit(caller, route, rule, values, query)
                        assert status < 500 and (status != 200 or "payload_id" not in route), (name, route)
                        assert not [each for each in PRIVATE_CASE + NEVER_STORED if each in text], (name, route)
                        seen[name] |= {marker for marker in OWNERS_ONLY + CASE_TEXT if marker in text}
    return seen


@pytest.mark.parametrize("origin", ["platform", "import"])
def test_shared_outputs_reach_the_workspace_alone(owner, teammate, admin, viewer, stranger, signed_out, model, origin):
    owner.submit("/profile/settings", default_visibility="workspace", default_outputs_visibility="workspace")
    values = plant(owner, teammate, admin, model, "public", origin)
    former = Person("former", "Acme", "member")
    admin.submit(f"/company/members/{former.actor.membership.id}", remove="")
    inside = {"admin": admin, "viewer": viewer, "trusted key": admin.service_account(trusted_runner=True)}
    outside = {"former": former, "signed out": signed_out, "foreign key": stranger.service_account()}
    outside["narrow key"] = teammate.with_key("read:challenges", "read:governance", "execute:runs")
    seen = walk(inside | outside, values, origin)
    planted = set(OWNERS_ONLY) - set(() if origin == "import" else (*IMPORTED_TEXT, "TRAJECTORY_MARKER"))
    assert [name for name in inside if not seen[name] >= planted] == []
    assert seen.pop("narrow key").isdisjoint(OWNERS_ONLY)
    assert seen["former"] == seen["signed out"] == seen["foreign key"] == set()
    for run in ok(owner.get("/api/episodes"))["items"]:
        ok(owner.patch(f"/api/episodes/{run['id']}", {"outputs_visibility": "owner"}))
    del inside["viewer"]
    assert [found & set(OWNERS_ONLY) for found in walk(inside, values, origin).values()] == [set(), set()]


def test_a_service_accounts_outputs_are_the_workspaces(owner, teammate, admin, stranger, signed_out, model):
    values = plant(owner, teammate, admin, model, "private")
    admin.provider(model, models=["echo", "judge"], shared=True)
    ci = admin.service_account(trusted_runner=True)
    challenge = {"id": values["challenge_id"]}
    assert not re.search("HIDDEN", str(ci.begin(challenge)))
    runs = [self_reported(ci, challenge, each, visibility="public") for each in ("OUTPUT_MARKER", "EXPECTED_MARKER")]
    values |= {"run_id": runs[0]["id"], "other_run_id": runs[1]["id"]}
    assert admin.client.delete(f"/api/v1/service-accounts/{ci.id}").status_code == 204
    seen = walk({"teammate": teammate, "stranger": stranger, "removed key": ci}, values, "local")
    assert seen["teammate"] >= set(OWNERS_ONLY) - set(IMPORTED_TEXT)
    assert seen["stranger"] == seen["removed key"] == set()
