"""Plants markers, then walks every route as each kind of reader."""

import base64
import io
import json
import re
import uuid
import zipfile

import pytest
from django.apps import apps
from django.db import transaction
from django.urls import URLResolver, get_resolver

from accounts.api_keys import SCOPES
from accounts.models import ApiKey, Invite
from catalog.models import ModelApproval
from corpus.models import Payload
from runs.engine.execution import execute_run
from runs.models import Run
from tests.site import access_rules as rules
from tests.support.governance import API, approve_model, compared, promote, proposed
from tests.support.model_server import failure
from tests.support.people import Caller, ok
from versalist.formats.importers.imported import ImportedCase, ImportedDimension, ImportedRun
from versalist.formats.importers.upload_format import lines_of
from versalist.records import Category, Cause, TrialRecord, TrialStatus, Verdict, void_trial
from versalist_site.api import api

IMPORTED_TEXT = ("IMPORTED_INPUT", "IMPORTED_EXPECTED")
OWNERS_ONLY = ("OUTPUT_MARKER", "REASONING_MARKER", "ERROR_MARKER", "TRAJECTORY_MARKER", *IMPORTED_TEXT)
CASE_TEXT = ("INPUT_MARKER", "EXPECTED_MARKER", "KEY_MARKER", "TAG_MARKER", "SKILL_MARKER")
PRIVATE_CASE = ("HIDDEN_INPUT", "HIDDEN_EXPECTED", "HIDDEN_KEY", "HIDDEN_TAG")
NEVER_STORED = ("HIDDEN_OUTPUT", "HIDDEN_REASONING", "HIDDEN_ERROR", "PROVIDER_SECRET")
COLLEAGUES = {"owner", "teammate", "admin"}
EVERYONE = COLLEAGUES | {"stranger", "signed_out"}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def declared():
    return [
        (route, rule)
        for route, entry in rules.RULES.items()
        for rule in (entry if isinstance(entry, list) else [entry])
    ]


def who_gets_in(opens_to, visibility):
    return {
        rules.ANYONE: EVERYONE,
        rules.SIGNED_IN: EVERYONE - {"signed_out"},
        rules.RUN_READERS: {"private": {"owner"}, "workspace": COLLEAGUES, "public": EVERYONE}[visibility],
        rules.RUN_OWNER: {"owner"},
        rules.RUN_CANCELLERS: {"owner"} if visibility == "private" else {"owner", "admin"},
        rules.MEMBERS: COLLEAGUES,
        rules.MEMBERS_WHO_READ: {"owner"} if visibility == "private" else COLLEAGUES,
        rules.MAINTAINERS: {"owner", "admin"},
        rules.HOLDER: {"owner"},
        rules.HOLDER_AND_ADMINS: {"owner", "admin"},
        rules.ADMINS: {"admin"},
        rules.ANY_ADMIN: {"admin", "stranger"},
        rules.NOBODY: set(),
    }[opens_to]


def marked_answer(call):
    hidden = "HIDDEN" in call.user
    if call.model == "judge":
        return json.dumps({"score": 0, "reasoning": "HIDDEN_REASONING" if hidden else "REASONING_MARKER"})
    if "breaks" in call.user:
        return failure(400, f"{'HIDDEN_ERROR' if hidden else 'ERROR_MARKER'} {call.user} PROVIDER_SECRET")
    return "HIDDEN_OUTPUT" if hidden else "OUTPUT_MARKER"


def self_reported(owner, challenge, output, **fields):
    begun = owner.begin(challenge, **fields)
    trajectory = [{"type": "command", "command": "cat", "output": "TRAJECTORY_MARKER", "exit_code": 0}]
    ok(
        owner.send(
            begun, [{"case": 0, "agent_output": output, "trajectory": trajectory}, {"case": 1, "error": "ERROR_MARKER"}]
        )
    )
    run = owner.complete(begun)
    execute_run(uuid.UUID(run["id"]))
    return run


def imported(owner, score, visibility):
    cases = [ImportedCase(f"KEY_MARKER{n}", "IMPORTED_INPUT", "IMPORTED_EXPECTED", ["TAG_MARKER"]) for n in range(2)]
    status, category = (TrialStatus.PASSED, None) if score else (TrialStatus.FAILED, Category.RUBRIC_SHORTFALL)
    first = TrialRecord(
        0, 1, status, score, {"d": Verdict(score, "REASONING_MARKER")}, category, output="OUTPUT_MARKER"
    )
    first.trajectory = [{"type": "message", "role": "user", "text": "TRAJECTORY_MARKER"}]
    trials = [first, void_trial(1, 1, cause=Cause.UNKNOWN, missing=["verdict"], error="ERROR_MARKER")]
    run = ImportedRun(
        "inspect", "task", "model", str(score), [ImportedDimension("d", "D")], cases, trials, notes=["ERROR_MARKER"]
    )
    return ok(owner.post("/api/v1/imports", b"".join(lines_of(run, visibility))))


def governed(owner, admin, challenge, skill, source):
    """A signed release, and an open change that waits for review."""
    case = source["steps"][0]["gold_item_id"]
    text = {"input": "HIDDEN_INPUT of a finding", "expected": "HIDDEN_EXPECTED"}
    finding = ok(owner.post(f"{API}/findings", {"episode_id": source["id"], "gold_item_id": case, **text}))
    first = compared(owner, proposed(owner, skill, "SKILL_MARKER two", finding), challenge)["decision"]
    ok(admin.post(f"{API}/decisions/{first['id']}/review", {"approve": True, "reason": "Fine"}))
    release = ok(promote(admin, first))
    amendment = proposed(owner, skill | {"version_id": release["version_id"]}, "SKILL_MARKER three", finding)
    comparison = compared(owner, amendment, challenge)
    signed = base64.b64decode(release["package"]["payload"])
    signed += base64.b64decode(ok(admin.get(f"{API}/amendments/{amendment['id']}/export"))["package"]["payload"])
    assert not re.search(b"MARKER|HIDDEN|SECRET", signed)
    return {
        "gold_item_id": case,
        "finding_id": finding["id"],
        "amendment_id": amendment["id"],
        "comparison_id": comparison["id"],
        "decision_id": comparison["decision"]["id"],
        "release_id": release["id"],
    }


def plant(owner, teammate, admin, model, visibility, origin="platform"):
    """Returns what fills each route's parameters."""
    model.answer = marked_answer
    provider = owner.provider(model, models=["echo", "judge"], api_key="PROVIDER_SECRET")
    public = {"key": "KEY_MARKER", "input": "INPUT_MARKER", "expected": "EXPECTED_MARKER", "tags": ["TAG_MARKER"]}
    private = {
        "key": "HIDDEN_KEY",
        "input": "HIDDEN_INPUT",
        "expected": "HIDDEN_EXPECTED",
        "tags": ["HIDDEN_TAG"],
        "private": True,
    }
    cases = [
        each | change
        for each in (private, public)
        for change in ({}, {"key": each["key"] + "2", "input": each["input"] + " breaks"})
    ]
    judge = {"kind": "judge", "model_id": "local/judge", "criteria": "Good?"}
    challenge = owner.challenge(cases, [{"id": "a", "scorer": {"kind": "exact"}}, {"id": "b", "scorer": judge}])
    beside = {"path": "SKILL_MARKER.txt", "content_base64": base64.b64encode(b"SKILL_MARKER").decode()}
    skill = owner.skill("SKILL_MARKER", files=[beside])
    ok(owner.post(f"/api/skills/registry/{skill['id']}/outcomes", {"outcome": "failure", "note": "SKILL_MARKER"}))
    environment = owner.environment(challenge, sandbox_type="none", allow_payload_retention=True)
    owner.submit("/settings/payloads", mode="encrypted_raw", retention_days=1)
    chosen = {"skill_bundle_id": skill["id"], "visibility": visibility, "trials": 2}
    if origin == "import":
        run, other = (imported(owner, score, visibility) for score in (0, 1))
    else:
        other = self_reported(owner, challenge, "EXPECTED_MARKER", **chosen)
        run = (
            self_reported(owner, challenge, "OUTPUT_MARKER", **chosen)
            if origin == "local"
            else owner.run(challenge, **chosen)
        )
    if origin == "background":
        Run.objects.filter(id=run["id"]).update(is_background=True)
    approval = ModelApproval.objects.create(
        workspace=owner.actor.workspace,
        model_id="local/echo",
        snapshot_date="2026-01-01",
        addresses=[model.url],
        approved_by=owner.user,
    )
    solution = {"challenge_id": challenge["id"], "description": "SKILL_MARKER"}
    target = {"challenge_id": challenge["id"], "skill_bundle_version_id": skill["version_id"]}
    sweep = ok(owner.post("/api/v1/corpus/sweeps", {"targets": [target], "model_ids": ["local/echo"]}))
    execute_run(uuid.UUID(sweep["cells"][0]["id"]))
    owner.key()
    admin.invite("viewer")
    return {
        **governed(owner, admin, challenge, skill, owner.episode(sweep["cells"][0]["id"])),
        "run_id": run["id"],
        "other_run_id": other["id"],
        "imported_challenge_id": run["challenge_id"],
        "challenge_id": challenge["id"],
        "skill_id": skill["id"],
        "environment_id": environment["environment_id"],
        "environment_version_id": environment["id"],
        "approval_id": approval.id,
        "submission_id": ok(owner.post("/api/challenges/submissions", solution))["id"],
        "sweep_id": sweep["id"],
        "payload_id": Payload.objects.get(run_id=sweep["cells"][0]["id"]).id,
        "credential_id": provider["id"],
        "key_id": ApiKey.objects.get().id,
        "workspace_id": owner.actor.workspace.id,
        "membership_id": teammate.actor.membership.id,
        "invite_id": Invite.objects.get().id,
        "uidb36": "a",
        "key": "guess",
        "user_id": teammate.user.id,
        "number": 1,
        "position": 2,
        "token": "a-guess",
        "uuid": uuid.uuid4(),
    }


def visit(caller, route, rule, values, query=""):
    """Gives the status and the body. Whatever the request changes is undone."""
    path = rules.path_of(route + query, values)
    body = json.loads(re.sub(r"\{(\w+)\}", lambda name: str(values[name[1]]), json.dumps(rule.body or {})))
    with transaction.atomic():
        if rule.method != "POST":
            response = caller.client.generic(rule.method, path)
        elif route.startswith(("api/", "v1/")):
            response = caller.post(path, body, **{"Idempotency-Key": str(values["uuid"])})
        else:
            response = caller.submit(path, **body)
        content = response.getvalue()
        if response.get("content-type") == "application/zip":
            archive = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(map(archive.read, archive.namelist()))
        text = content.decode()
        transaction.set_rollback(True)
    is_sent_to_sign_in = response.status_code == 302 and "/login/?next=" in response.url
    return (401 if is_sent_to_sign_in else response.status_code), text


def test_every_route_has_a_rule():
    assert set(routes()) == set(rules.RULES)
    operations = {
        (method.upper(), re.sub(r"\{(\w+)\}", r"<\1>", path[1:]))
        for path, item in api.get_openapi_schema()["paths"].items()
        for method in item
    }
    assert operations <= {(rule.method, route) for route, rule in declared()}


@pytest.mark.parametrize(
    ("origin", "visibility"),
    [
        ("platform", "private"),
        ("background", "workspace"),
        ("platform", "public"),
        ("local", "public"),
        ("import", "public"),
    ],
)
def test_no_marker_is_out_of_place(owner, teammate, admin, stranger, signed_out, model, origin, visibility, caplog):
    values = plant(owner, teammate, admin, model, visibility, origin)
    cast = {"owner": owner, "teammate": teammate, "admin": admin, "stranger": stranger, "signed_out": signed_out}
    faults, seen = [], {name: set() for name in cast}
    for route, rule in declared():
        for name, caller in cast.items() if rule.origin in (None, origin) else ():
            may_enter = name in who_gets_in(rule.opens_to, visibility)
            allowed = {*(OWNERS_ONLY if name == "owner" else ()), *(CASE_TEXT if name in COLLEAGUES else ())}
            allowed |= set(PRIVATE_CASE if rule.is_editor and may_enter else ())
            for query in rule.queries:
                status, text = visit(caller, route, rule, values, query)
                found = {marker for marker in OWNERS_ONLY + CASE_TEXT + PRIVATE_CASE + NEVER_STORED if marker in text}
                seen[name] |= found
                # What one may not see answers 404, so 403 is only for a reader of the thing.
                turned_away = (404,) if rule.opens_to == rules.RUN_READERS else (401, 403, 404)
                if status >= 500 or (status in turned_away) == may_enter or found - allowed:
                    faults.append(f"{name}: {rule.method} /{route}{query} gave {status} {sorted(found - allowed)}")
    assert faults == []
    # The markers can be found, so their absence elsewhere means something.
    unplanted = {"local": set(IMPORTED_TEXT), "import": set()}.get(origin, {*IMPORTED_TEXT, "TRAJECTORY_MARKER"})
    assert seen["owner"] >= {*OWNERS_ONLY, *CASE_TEXT, *PRIVATE_CASE} - unplanted
    stored = str([list(each.objects.values()) for each in apps.get_models()])
    assert [marker for marker in NEVER_STORED if marker in stored] == []
    assert not re.search("MARKER|HIDDEN|SECRET", caplog.text)


def test_every_scope_against_every_api_route(owner, teammate, admin, model):
    values = plant(owner, teammate, admin, model, "workspace")
    holders = {scope: owner.with_key(scope) for scope in SCOPES}
    faults = []
    for route, rule in declared():
        if route.startswith(("api/", "v1/")) and rule.opens_to not in (rules.ANYONE, rules.NOBODY):
            for scope, holder in holders.items():
                status, text = visit(holder, route, rule, values, rule.queries[0])
                fits = rule.scopes is not None and (not rule.scopes or scope in rule.scopes)
                if status >= 500 or bool(re.search("INSUFFICIENT_SCOPE|SESSION_REQUIRED", text)) == fits:
                    faults.append(f"{scope}: {rule.method} /{route} gave {status}")
    assert faults == []


def test_a_private_step_cannot_be_opened_or_searched_for(owner, teammate, admin, model):
    run_id = plant(owner, teammate, admin, model, "public")["run_id"]
    assert [owner.get(f"/runs/{run_id}/steps/{number}").status_code for number in (2, 3, 4)] == [200, 404, 404]
    for caller, query, hits in [
        (owner, {"q": "INPUT_MARKER"}, 2),
        (owner, {"q": "HIDDEN"}, 0),
        (owner, {"tag": "HIDDEN_TAG"}, 0),
        (teammate, {"q": "ERROR_MARKER"}, 0),
        (Caller(), {"q": "INPUT_MARKER"}, 0),
        (Caller(), {"tag": "TAG_MARKER"}, 0),
    ]:
        assert caller.page(f"/runs/{run_id}", **query).count("data-step=") == hits
    assert [each.episode(run_id)["total_step_count"] for each in (owner, teammate)] == [4, 2]


def test_a_private_cases_error_never_becomes_the_runs(runner, model):
    model.answer = lambda call: failure(401, call.user)
    run = runner.run(runner.challenge([{"input": "HIDDEN_INPUT", "expected": "x", "private": True}]))
    assert run["error_message"] == "The run stopped early. The provider rejected the key (HTTP 401)."


def test_leaving_a_company_ends_access_to_ones_runs_there(runner, admin):
    run = runner.run(runner.challenge())
    admin.submit(f"/company/members/{runner.actor.membership.id}", remove="")
    assert runner.get(f"/runs/{run['id']}").status_code == 404


def test_an_imported_challenge_shows_its_cases_to_nobody(owner, teammate, admin, model):
    values = plant(owner, teammate, admin, model, "workspace", "import")
    values["challenge_id"] = values["imported_challenge_id"]
    walked = [(route, rule) for route, rule in declared() if "challenges/<reference>" in route]
    for caller in (owner, teammate, admin):
        replies = [visit(caller, route, rule, values, query) for route, rule in walked for query in rule.queries]
        assert [reply for reply in replies if reply[0] >= 500 or "IMPORTED_" in reply[1]] == []
    assert teammate.page(f"/runs/{values['run_id']}", q="IMPORTED_INPUT").count("data-step=") == 0


def test_another_workspaces_id_in_a_body_answers_404(owner, teammate, admin, stranger, model):
    theirs = plant(owner, teammate, admin, model, "workspace")
    theirs["version_id"] = ok(owner.get(f"/api/skills/registry/{theirs['skill_id']}"))["current_version_id"]
    stranger.provider(model)
    approve_model(stranger)
    challenge, skill = stranger.challenge(), stranger.skill()
    environment, run = stranger.environment(sandbox_type="none"), stranger.run(challenge)
    own = {
        "challenge_id": challenge["id"],
        "skill_id": skill["id"],
        "version_id": skill["version_id"],
        "environment_version_id": environment["id"],
        "run_id": run["id"],
        "gold_item_id": run["steps"][0]["gold_item_id"],
        "amendment_id": proposed(stranger, skill, "Changed")["id"],
        "finding_id": ok(
            stranger.post(f"{API}/findings", {"episode_id": run["id"], "gold_item_id": run["steps"][0]["gold_item_id"]})
        )["id"],
    }
    faults = []
    for route, body in rules.BODIES_WITH_IDS.items():
        route, names = (
            route.replace("<environment_id>", environment["environment_id"]),
            re.findall(r"\{(\w+)\}", str(body)),
        )
        for foreign in (None, *names):
            values = theirs | own | ({foreign: theirs[foreign]} if foreign else {})
            status, _ = visit(stranger, route, rules.post(rules.SIGNED_IN, body=body), values)
            if status not in ((404,) if foreign else (200, 201, 202)):
                faults.append(f"{route} with their {foreign} gave {status}")
    assert faults == []
