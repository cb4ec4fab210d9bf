"""The test cast. Each talks to the product over HTTP, with a session or a key."""

import json
import re
import uuid

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from accounts.actors import actor_for
from accounts.api_keys import SCOPES, create_key
from accounts.users import create_user
from accounts.workspaces import place_in_company
from runs.engine.execution import execute_run
from tests.support.cases import echo_cases
from tests.support.server import PASSWORD

EXACT = {"id": "correct", "scorer": {"kind": "exact"}}


def ok(response, *statuses):
    assert response.status_code in (statuses or (200, 201, 202)), response.getvalue()[:1000]
    return response.json()


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


class Caller:
    def __init__(self, **headers):
        self.client = Client(headers=headers)

    def get(self, path, **query):
        return self.client.get(path, query or None)

    def post(self, path, body=None, **headers):
        content = body if isinstance(body, str | bytes) else json.dumps(body or {})
        return self.client.post(path, content, content_type="application/json", headers=headers)

    def patch(self, path, body):
        return self.client.patch(path, json.dumps(body), content_type="application/json")

    def submit(self, path, **fields):
        return self.client.post(path, fields)

    def page(self, path, **query):
        """HTML comes on one line, so that a phrase is found, or missed, wherever the template's lines break."""
        response = self.get(path, **query)
        assert response.status_code == 200, response.status_code
        text = response.getvalue().decode()
        return re.sub(r"\s*\n\s*", " ", text) if response["content-type"].startswith("text/html") else text

    def challenge(self, cases=None, dimensions=(EXACT,), slug="challenge", **fields):
        body = {"slug": slug, "dimensions": list(dimensions), "cases": cases or echo_cases(3), **fields}
        return ok(self.post("/api/challenges", body))

    def skill(self, content="Repeat the input.", slug="skill", **fields):
        return ok(self.post("/api/skills/registry", {"slug": slug, "content": content, **fields}))

    def provider(self, server, name="local", models=("echo",), **fields):
        body = {
            "provider": "custom",
            "name": name,
            "base_url": server.url,
            "api_key": "sk-test",
            "models": list(models),
        }
        return ok(self.post("/api/v1/integrations", body | fields))

    def environment(self, challenge=None, **blueprint):
        """A new environment's first version, bound to the challenge if one is given."""
        made = ok(self.post("/api/v1/environments", {"name": uuid.uuid4().hex}))["id"]
        version = ok(
            self.post(f"/api/v1/environments/{made}/versions", {"blueprint": {"sandbox_type": "docker", **blueprint}})
        )
        if challenge:
            ok(
                self.post(
                    f"/api/v1/environments/{made}/bindings",
                    {"version_id": version["id"], "challenge_id": challenge["id"]},
                )
            )
        return version | {"environment_id": made}

    def request_run(self, challenge, key=None, **fields):
        body = {"challenge_id": challenge["id"], **fields}
        if "skill_bundle_id" not in body:
            body.setdefault("comparison_role", "baseline")
        return self.post("/api/episodes", body, **{"Idempotency-Key": str(key or uuid.uuid4())})

    def start(self, challenge, **fields):
        return ok(self.request_run(challenge, **fields), 202)["id"]

    def run(self, challenge, **fields):
        return self.execute(self.start(challenge, **fields))

    def execute(self, run_id):
        """Does the worker's part here, and reads the result."""
        execute_run(uuid.UUID(run_id))
        return self.episode(run_id)

    def begin(self, challenge, **fields):
        return ok(self.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine", **fields}), 201)

    def send(self, begun, steps):
        """A step names its case by `case`, from 0."""
        steps = [dict(step) for step in steps]
        for step in steps:
            if "case" in step:
                step["gold_item_id"] = begun["cases"][step.pop("case")]["gold_item_id"]
        return self.post(f"/api/v1/runs/{begun['id']}/steps", {"steps": steps})

    def complete(self, begun):
        ok(self.client.post(f"/api/v1/runs/{begun['id']}/complete", "", content_type="application/json"))
        return self.episode(begun["id"])

    def report(self, challenge, outputs, **fields):
        """A whole self-reported run. An output of None could not be scored."""
        begun = self.begin(challenge, **fields)
        answers = [{"error": "No answer"} if output is None else {"agent_output": output} for output in outputs]
        ok(self.send(begun, [{"case": case, **answer} for case, answer in enumerate(answers)]))
        return self.complete(begun)

    def upload(self, *paths, query="", visibility="workspace"):
        files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]
        response = self.client.post(f"/import{query}", {"files": files, "visibility": visibility})
        assert response.status_code == 200
        return [result for _, result in response.context["results"]]

    def compare(self, baseline, candidate, **query):
        return ok(self.get("/api/episodes/compare", baseline=baseline["id"], candidate=candidate["id"], **query))

    def episode(self, run_id, **query):
        return ok(self.get(f"/api/episodes/{run_id}", **query))

    def trace(self, run_id, **query):
        return ok(self.get(f"/api/episodes/{run_id}/trace", **query))


class ServiceAccount(Caller):
    def __init__(self, made):
        super().__init__(**{"x-api-key": made["api_key"]})
        self.id, self.api_key = made["id"], made["api_key"]


class Person(Caller):
    def __init__(self, name, company=None, role=None, site_admin=False):
        super().__init__()
        self.user = create_user(email=f"{name}@example.com", password=PASSWORD, site_admin=site_admin)
        if company:
            place_in_company(user=self.user, name=company, role=role)
        self.client.force_login(self.user)

    @property
    def actor(self):
        self.user.refresh_from_db()
        return actor_for(self.user)

    def invite(self, role):
        return re.search(r"/invite/[\w-]+", self.submit("/company/members", role=role).text)[0]

    def key(self, *scopes):
        return create_key(self.actor, name="test", scopes=scopes or SCOPES)

    def with_key(self, *scopes):
        return Caller(**{"x-api-key": self.key(*scopes)})

    def service_account(self, name="ci", **fields):
        return ServiceAccount(ok(self.post("/api/v1/service-accounts", {"name": name, **fields}), 201))
