"""What a team does on a released server, so that its database holds every kind of thing that the release can store.

`make_installation.py` calls it. Its keys and passwords guard nothing.
"""

import base64
import json
import re
import threading
import time
import uuid

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.released.provider import CAPITALS, PROGRAMS, answer
from tests.support.model_server import failure
from tests.support.needs import ROOT
from tests.support.server import PASSWORD, wait_for

GOVERNANCE = "/api/v1/governance"
# Every character that COPY, JSON or a line of a dump treats specially.
AWKWARD = "tab\t line\n return\r \\N \\. \\ \"quotes\" 'é' 雪 🙂 \u2028 %s end"
PROVIDER_KEY = "kept-provider-key"
FIRST_SKILL = "Miss the first two."


def two_factor_code(secret):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time()).decode()


def _once():
    return {"Idempotency-Key": str(uuid.uuid4())}


def _dimension(name, kind, **options):
    return {"id": name, "scorer": {"kind": kind, **options}}


class SampleWork:
    """`ids` names what has been made, by kind and then by name."""

    def __init__(self, server, model):
        self.model, self.server, self.ids, self.last_pushes = model, server, {}, {}
        self.owner = server.account("keeper", "--site-admin", "--company", "Kept")
        self.reviewer = server.account("reviewer", "--company", "Kept", "--role", "admin")
        self.viewer = server.account("viewer", "--company", "Kept", "--role", "viewer")

    def finished_work(self):
        """Needs a worker."""
        self.set_up()
        self.first_run()
        self.hosted_runs()
        self.protocol_run()
        self.imported_run()
        self.sweep()
        self.releases()
        self.ways_in()

    def keep(self, kind, name, made):
        self.ids.setdefault(kind, {})[name] = made if isinstance(made, str) else made["id"]
        return made

    def finish(self, name, run_id, status="completed"):
        run = self.keep("runs", name, self.owner.finished(run_id))
        assert run["status"] == status, run
        return run

    def challenge(self, slug, cases, dimensions=None, **fields):
        body = {"slug": slug, "cases": cases, "dimensions": dimensions or [_dimension("correct", "exact")], **fields}
        self.last_pushes[slug] = body
        return self.keep("challenges", slug, self.owner.post("/api/challenges", body))

    def set_up(self):
        owner = self.owner
        models, prices = ["echo", "talker", "judge", "coder"], {"input_price": 2.5, "output_price": 10}
        owner.provider(self.model.url, api_key=PROVIDER_KEY, models=models, shared=True, **prices)
        for name in ("echo", "talker"):
            owner.post("/api/v1/models/approvals", {"model_id": f"local/{name}", "snapshot_date": "2026-01-01"})
        owner.session.put("/api/v1/corpus/payload-policy", json={"mode": "encrypted_raw"}).raise_for_status()
        file = {"path": "all.bin", "content_base64": base64.b64encode(bytes(range(256))).decode()}
        script = {"path": "scripts/go.sh", "content_base64": base64.b64encode(b"echo go\n").decode()}
        skill = {"slug": "kept", "content": FIRST_SKILL, "files": [file, script | {"executable": True}]}
        self.skill = self.keep("skills", "kept", owner.post("/api/skills/registry", skill))
        owner.post("/api/skills/registry/kept/outcomes", {"outcome": "success", "note": "It helped."})
        for content in ("Name the capital.", "Name the capital, in a sentence."):
            skill = {"slug": "geography", "content": content, "note": "Reworded", "visibility": "public"}
            self.keep("skills", "geography", owner.post("/api/skills/registry", skill))

    def first_run(self):
        """It has a private case, a payload and a submission, and is scored again."""
        owner = self.owner
        texts = ["text 1", "text 2", "text 3", "text 4", AWKWARD]
        cases = [{"input": text, "expected": text, "tags": ["zebra", "ant"]} for text in texts]
        self.kept = self.challenge("kept", [*cases, {"input": "HIDDEN", "expected": "HIDDEN", "private": True}])
        environment = self.keep("environments", "plain", owner.post("/api/v1/environments", {"name": "plain"}))
        path = f"/api/v1/environments/{environment['id']}"
        bound = owner.post(f"{path}/versions", {"blueprint": {"sandbox_type": "none", "allow_payload_retention": True}})
        owner.post(f"{path}/bindings", {"version_id": bound["id"], "challenge_id": self.kept["id"]})
        chosen = {"model_id": "local/echo", "skill_bundle_id": self.skill["id"], "comparison_role": None}
        self.first = self.finish("first", owner.start(self.kept, **chosen))
        record = f"/api/v1/corpus/rollouts/{self.first['id']}"
        self.keep("payloads", "first", owner.get(record)["payload_refs"][0])
        self.finish("replay", owner.post(f"{record}/replay", {"mode": "replay_verifiers"})["episode_id"])
        solution = {"episode_id": self.first["id"], "url": "https://example.com/solution", "description": "**Mine**"}
        owner.post("/api/challenges/submissions", {"challenge_id": self.kept["id"], "title": "A try", **solution})

    def capitals(self, countries, private=(), **fields):
        cases = [
            {"key": name.lower(), "input": name, "expected": CAPITALS[name], "private": name in private}
            for name in countries
        ]
        judged = _dimension("clear", "judge", model_id="local/judge", criteria="Is it clear?")
        rubric = [_dimension("named", "contains", ignore_case=True), judged | {"type": "ordinal", "max_score": 4}]
        return self.challenge("capitals", cases, rubric, **fields)

    def hosted_runs(self):
        owner, talker = self.owner, {"model_id": "local/talker", "seed": 0}
        # Each version adds, drops, moves or hides a case.
        first = self.capitals(["France", "Peru", "Kenya"], title="Capitals", visibility="public")
        self.finish("flaky", owner.start(first, **talker, trials=3, temperature=0.5, visibility="public"))
        self.capitals(["Nepal", "France", "Peru", "Kenya", "Fiji"])
        self.judged = self.capitals(["Peru", "Nepal", "Kenya", "Fiji"], private=["Kenya"])

        def refusing(call):
            is_refused = call.user == "Nepal" or (call.user == "Fiji" and call.body.get("seed") == 1)
            return failure(400) if is_refused else answer(call)

        self.model.answer = refusing
        void = self.finish("void", owner.start(self.judged, **talker, trials=2), "failed")
        self.model.answer = answer
        self.finish("retry", owner.post(f"/api/episodes/{void['id']}/retry", **_once())["id"])

        carry_on = threading.Event()
        self.model.answer = lambda call: (call.user != "text 3" or carry_on.wait(60)) and answer(call)
        cancelled = owner.start(self.kept, model_id="local/echo", visibility="private")
        wait_for(lambda: owner.summary(cancelled)["finished_step_count"] == 5)
        owner.post(f"/api/episodes/{cancelled}/cancel")
        self.finish("cancelled", cancelled, "cancelled")
        carry_on.set()
        self.model.answer = answer

        cases = [{"key": name, "input": name, "expected": "assert double(2) == 4"} for name in PROGRAMS]
        programs = self.challenge("programs", cases, [_dimension("tests", "python_tests")])
        self.finish("sandboxed", owner.start(programs, model_id="local/coder"))

    def send(self, challenge, steps, **fields):
        """Begins a run by the run protocol, and sends a step for each public case."""
        begun = self.owner.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine", **fields})
        cases = [{"gold_item_id": case["gold_item_id"]} for case in begun["cases"]]
        steps = [case | step for case, step in zip(cases, steps, strict=True)]
        self.owner.post(f"/api/v1/runs/{begun['id']}/steps", {"steps": steps})
        return begun["id"]

    def protocol_run(self):
        """Its rubric has the scorers and options that no other challenge here has."""
        rubric = [
            _dimension("total", "numeric", field="total", tolerance=0.01) | {"label": "Total", "max_score": 2},
            _dimension("unit", "exact", extract='"unit": "(\\w+)"', value="KG", ignore_case=True),
            _dimension("braces", "regex", pattern="^\\{"),
            _dimension("shape", "json_schema", schema={"type": "object", "required": ["unit"]}),
        ]
        cases = [{"key": f"sum-{n}", "input": f"{n} + 0.5", "expected": {"total": n + 0.5}} for n in range(4)]
        trajectory = [
            {"type": "message", "role": "assistant", "text": "Let me add them."},
            {"type": "command", "command": "bc", "exit_code": 0, "output": AWKWARD},
            {"type": "tool_call", "name": "calculator", "status": "ok"},
            {"type": "file_change", "path": "sum.txt", "change": "added"},
        ]
        usage = {"input_tokens": 120, "output_tokens": 30, "cached_tokens": 20, "cost_usd": 0.0125}
        steps = [
            {"agent_output": '{"total": 0.5, "unit": "kg"}', "trajectory": trajectory, "duration_ms": 840},
            {"agent_output": '{"total": 7}', "usage": usage, "model_ms": 300},
            {"failure_category": "timeout", "error": "It ran for 900 s."},
            {"error": "The provider was away.", "failure_cause": "provider_error"},
        ]
        run_id = self.send(self.challenge("sums", cases, rubric), steps)

        def span(number, attributes, **fields):
            start = 1_767_225_600_000_000_000 + number * 10**6
            times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 10**9 // number)}
            pairs = [
                {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
                for key, value in attributes.items()
            ]
            return {"traceId": "ab" * 16, "spanId": f"{number:016x}", "attributes": pairs, **times, **fields}

        operation, child = "gen_ai.operation.name", {"parentSpanId": f"{1:016x}"}
        tokens = {"gen_ai.usage.input_tokens": 200, "gen_ai.usage.output_tokens": 40}
        spans = [
            span(1, {operation: "invoke_agent", "versalist.case.key": "sum-0", "versalist.trial": 1}),
            span(2, {operation: "chat", "gen_ai.request.model": "gpt-4o", **tokens}, **child),
            span(3, {operation: "execute_tool", "gen_ai.tool.name": "calculator"}, status={"code": 2}, **child),
        ]
        export = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
        assert self.owner.api.post("/v1/traces", json=export, headers={"x-versalist-run-id": run_id}).json() == {}
        self.owner.post(f"/api/v1/runs/{run_id}/complete", {})
        self.finish("protocol", run_id, "failed")

    def imported_run(self):
        (file,) = (ROOT / "tests").rglob("inspect.json")
        imported = self.owner.cli("import", file, "--json")
        run = self.keep("runs", "imported", json.loads(imported.stdout)["runs"][0])
        self.keep("challenges", "imported", run["challenge_id"])

    def target(self):
        return {"challenge_id": self.kept["id"], "skill_bundle_version_id": self.skill["version_id"]}

    def sweep(self):
        request = {"targets": [self.target()], "model_ids": ["local/echo"], "trials": 2}
        sweep = self.keep("sweeps", "only", self.owner.post("/api/v1/corpus/sweeps", request))
        wait_for(lambda: self.owner.get(f"/api/v1/corpus/sweeps/{sweep['id']}")["status"] == "finished")
        self.keep("runs", "swept", self.owner.get("/api/episodes")["items"][0])

    def compare(self, name, content, challenge, finding_ids=()):
        """Proposes a change to the skill, and registers its comparison."""
        base = self.owner.get("/api/skills/registry/kept")["current_version_id"]
        change = {"skill_bundle_id": self.skill["id"], "base_version_id": base, "proposed_content": content}
        change |= {"rationale": "Better", "finding_ids": finding_ids}
        amendment = self.keep("amendments", name, self.owner.post(f"{GOVERNANCE}/amendments", change))
        frozen = {"amendment_id": amendment["id"], "challenge_id": challenge["id"], "model_id": "local/echo", "seed": 1}
        comparison = self.keep("comparisons", name, self.owner.post(f"{GOVERNANCE}/comparisons", frozen))
        for side in ("baseline", "candidate"):
            self.keep("runs", f"{name} {side}", comparison[f"{side}_episode_id"])
        return f"{GOVERNANCE}/comparisons/{comparison['id']}"

    def decide(self, comparison, outcome):
        wait_for(lambda: self.owner.get(comparison)["status"] == "finished")
        decision = self.owner.post(f"{comparison}/decision")
        assert outcome in decision.values(), decision
        return decision["id"]

    def releases(self):
        """One change is promoted by the policy, one is rejected, and one is approved in review and rolled back."""
        owner, steps = self.owner, self.first["steps"]

        def save_finding(name, step, **text):
            source = {"episode_id": self.first["id"], "gold_item_id": step["gold_item_id"]}
            return self.keep("findings", name, owner.post(f"{GOVERNANCE}/findings", source | text))["id"]

        def release(name, previous, **fields):
            body = {"action": "promote", "previous_release_id": previous, **fields}
            return self.keep("releases", name, owner.post(f"{GOVERNANCE}/releases", body))["id"]

        finding = save_finding("closed", steps[0], note="It gave up.")
        promoted = self.decide(self.compare("promoted", "Repeat it.", self.kept, [finding]), "promote")
        latest = release("promoted", None, decision_id=promoted)
        save_finding("open", steps[1], input="text 9", expected="text 9")
        self.decide(self.compare("rejected", "Miss them again.", self.kept), "reject")
        too_few = self.challenge("few", [{"input": "text 1", "expected": "text 1"}])
        reviewed = self.decide(self.compare("reviewed", "Repeat it exactly.", too_few), "manual_review")
        self.reviewer.post(f"{GOVERNANCE}/decisions/{reviewed}/review", {"approve": True, "reason": "Only wording."})
        release("rollback", release("reviewed", latest, decision_id=reviewed), action="rollback")

    def ways_in(self):
        """A key with one scope, an open invite, and a second factor for the reviewer."""
        self.narrow_key = self.owner.key_with("read:challenges")
        members = self.owner.session.post("/company/members", data={"role": "member"})
        self.invite = re.search(r"/invite/[\w-]+", members.text)[0]
        session = self.reviewer.session
        session.post("/accounts/reauthenticate/", data={"password": PASSWORD})
        self.two_factor_secret = re.search(r"\b[A-Z2-7]{32}\b", session.get("/accounts/2fa/activate/").text)[0]
        activated = session.post("/accounts/2fa/activate/", data={"code": two_factor_code(self.two_factor_secret)})
        assert activated.status_code == 302, activated.text

    def queued_work(self):
        """For a server with no worker. Returns the score that each run must end with, by its name."""
        owner = self.owner
        self.keep("runs", "queued", owner.start(self.kept, model_id="local/echo"))
        background = owner.post("/api/v1/environments/runs", self.target() | {"model_id": "local/echo"})
        self.keep("runs", "background", background["job_id"])
        self.compare("queued", "Say it back.", self.kept)
        # These answers are held for the judge.
        held = self.send(self.judged, [{"agent_output": text} for text in ("It is Lima.", "Kathmandu", "Nadi")])
        owner.post(f"/api/v1/runs/{self.keep('runs', 'held', held)}/complete", {})
        return {"queued": 100, "background": 66.7, "queued baseline": 100, "queued candidate": 100, "held": 73.3}
