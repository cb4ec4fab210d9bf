"""Plants markers in all that a challenge with tools adds, then reads it by every route as each kind of reader."""

import re

import pytest
from django.apps import apps

from common.db.sensitivity import Level
from tests.site.test_access import COLLEAGUES, visit, who_gets_in
from tests.support.access_rules import declared
from tests.support.agent_markers import CASE_TEXT, NEVER_STORED, OWNERS_ONLY, PRIVATE_CASE, plant_agents
from tests.support.needs import program
from tests.support.stored import columns_holding

# Routes that show nothing of a case or a run, or are another's second name. test_access.py walks those too.
ELSEWHERE = re.compile(r"skill|^accounts|^settings|^profile|provider|integrations|environments|local-runs|openapi|docs")
MARKER = re.compile(r"(?:OPEN|HIDDEN):[A-Z_]+;")


def require_none_stored():
    stored = str([list(each.objects.values()) for each in apps.get_models()])
    assert [marker for marker in NEVER_STORED if marker in stored] == []


def requests_about(values, origin):
    """Those that need nothing else to have been planted."""
    for route, rule in declared():
        for query in rule.queries if rule.origin in (None, origin) and not ELSEWHERE.search(route) else ():
            if set(re.findall(r"[<{](\w+)[>}]", f"{route}{query}{rule.body}")) <= {*values, "reference"}:
                yield from ((route, rule, query, {"number": n}) for n in ((1, 2, 4) if "<number>" in route else (1,)))


@pytest.mark.once
@pytest.mark.parametrize(("origin", "unplanted"), [("platform", "OPEN:REPORTED;"), ("local", "OPEN:FINAL_STATE;")])
def test_no_marker_is_out_of_place(owner, teammate, admin, stranger, signed_out, model, origin, unplanted, caplog):
    program("bwrap")
    values = plant_agents(owner, model, origin, while_held=require_none_stored)
    cast = {"owner": owner, "teammate": teammate, "admin": admin, "stranger": stranger, "signed_out": signed_out}
    # What a stranger may read of a public run, so may someone who is signed out.
    del cast["signed_out" if origin == "platform" else "stranger"]
    faults, seen = [], set()
    for route, rule, query, more in requests_about(values, origin):
        for name, caller in cast.items():
            allowed = {*(OWNERS_ONLY if name == "owner" else ()), *(CASE_TEXT if name in COLLEAGUES else ())}
            allowed |= set(PRIVATE_CASE if rule.is_editor and name in who_gets_in(rule.opens_to, "public") else ())
            status, text = visit(caller, route, rule, values | more, query)
            found = set(MARKER.findall(text))
            seen |= found
            if status >= 500 or found - (set() if route.endswith("/trace") else allowed):
                faults.append(f"{name}: {rule.method} /{route}{query} gave {status} {sorted(found - allowed)}")
    assert faults == []
    # The markers can be found, so their absence elsewhere means something.
    assert seen == {*OWNERS_ONLY, *CASE_TEXT, *PRIVATE_CASE} - {unplanted}
    require_none_stored()
    assert {level for marker in PRIVATE_CASE for _, level in columns_holding(marker)} == {Level.CASE}
    assert {level for marker in OWNERS_ONLY for _, level in columns_holding(marker)} == {Level.OUTPUT}
    assert not MARKER.search(caplog.text)
    kept = set(MARKER.findall(owner.page(f"/api/v1/corpus/payloads/{values['payload_id']}")))
    assert kept >= set(OWNERS_ONLY) - {unplanted}
    for word in ("ARGUMENT;", "RESULT;", "REASON;", "TOOL_NAME;"):
        assert "data-step=" not in teammate.page(f"/runs/{values['run_id']}", q=f"OPEN:{word}")
