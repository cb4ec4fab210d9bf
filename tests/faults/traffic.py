"""Users who keep writing through every door, and a ledger of what the server acknowledged."""

import itertools
import json
import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import httpx2

from tests.support.cases import make_cases

MODELS, GOVERNANCE = ["echo", "other"], "/api/v1/governance"
OUTAGES = ("DATABASE_UNAVAILABLE", "STORAGE_FULL", "EPISODE_REPLAY_LOOKUP_FAILED")


class NoAnswer(Exception):
    """The write may or may not have been made."""


@dataclass
class Ledger:
    # By id, how many cases.
    challenges: dict = field(default_factory=dict)
    imports: dict = field(default_factory=dict)
    # By id, how many runs.
    sweeps: dict = field(default_factory=dict)
    runs: set = field(default_factory=set)
    comparisons: set = field(default_factory=set)
    completed: set = field(default_factory=set)
    # Of run, position and output.
    steps: set = field(default_factory=set)
    # Of run and span id.
    spans: set = field(default_factory=set)
    # Hosted runs that a fault was meant to keep from completing.
    excused: set = field(default_factory=set)

    def copy(self):
        return Ledger(**{name: entries.copy() for name, entries in vars(self).items()})


def import_lines(cases):
    header = {"tool": "junit", "task": "tests", "model_id": "theirs", "identity": uuid.uuid4().hex, "dimensions": []}
    records = [
        header | {"case_count": cases, "trials_per_case": 1, "trial_count": cases},
        *({"key": f"test-{n}", "input": f"Test {n}"} for n in range(cases)),
        *({"position": n, "number": 1, "status": "passed", "score": 1, "output": "ok"} for n in range(cases)),
    ]
    return [json.dumps(record).encode() + b"\n" for record in records]


class Traffic:
    def __init__(self, account, model, idle_seconds):
        self.account, self.ledger, self._idle_seconds = account, Ledger(), idle_seconds
        # By error code, and `no answer` for a broken connection.
        self.refusals = Counter()
        self._stopping, self._numbers = threading.Event(), itertools.count()
        prices = {"input_price": 0.01, "output_price": 0.01}
        self.model_id = account.provider(model.url, models=MODELS, api_key="key", max_concurrency=8, **prices)
        for name in MODELS:
            account.post("/api/v1/models/approvals", {"model_id": f"local/{name}", "snapshot_date": "2026-01-01"})
        self.challenge = account.challenge(make_cases(10))
        self.skill = account.post("/api/skills/registry", {"slug": "skill", "content": "Repeat it."})
        change = {"base_version_id": self.skill["version_id"], "proposed_content": "Again.", "rationale": "Shorter"}
        self.amendment = account.post(f"{GOVERNANCE}/amendments", {"skill_bundle_id": self.skill["id"], **change})
        self.target = {"challenge_id": self.challenge["id"], "skill_bundle_version_id": self.skill["version_id"]}

    @contextmanager
    def flowing(self):
        """Each kind of write is made at least once."""
        self._stopping.clear()
        kinds = (self.hosted_run, self.sweep, self.comparison, self.own_run, self.imported_run)
        with ThreadPoolExecutor(len(kinds)) as threads:
            senders = [threads.submit(self._repeat, kind) for kind in kinds]
            try:
                yield
            finally:
                self._stopping.set()
        for sender in senders:
            sender.result()

    def _repeat(self, send):
        while True:
            with suppress(NoAnswer):
                send()
            if self._stopping.wait(0.3):
                return

    def _request(self, method, path, *, allowed=(), **options):
        try:
            reply = self.account.api.request(method, path, **options)
        except httpx2.TransportError:
            self.refusals["no answer"] += 1
            raise NoAnswer from None
        if reply.is_success or reply.status_code in allowed:
            return reply
        assert reply.status_code == 503, f"{method} {path} answered {reply.status_code}: {reply.text[:300]}"
        code = reply.json()["error"]["code"]
        assert code in OUTAGES, reply.text
        self.refusals[code] += 1
        raise NoAnswer

    def _insist(self, path, body, **options):
        """As a client does with a request that is safe to repeat."""
        while True:
            try:
                return self._request("POST", path, json=body, **options)
            except NoAnswer:
                if self._stopping.wait(0.2):
                    raise

    def _await(self, path):
        while not self._stopping.wait(0.3):
            with suppress(NoAnswer):
                if self._request("GET", path).json()["status"] not in ("pending", "running"):
                    return

    def _key(self):
        return {"Idempotency-Key": str(uuid.uuid4())}

    def hosted_run(self):
        number = next(self._numbers)
        cases = [case | {"private": index >= 12} for index, case in enumerate(make_cases(15, seed=number))]
        body = {"slug": f"c-{number}", "dimensions": [{"id": "correct", "scorer": {"kind": "exact"}}], "cases": cases}
        challenge_id = self._insist("/api/challenges", body).json()["id"]
        self.ledger.challenges[challenge_id] = len(cases)
        body = {"challenge_id": challenge_id, "comparison_role": "baseline", "model_id": self.model_id, "trials": 2}
        run_id = self._insist("/api/episodes", body, headers=self._key()).json()["id"]
        self.ledger.runs.add(run_id)
        self._await(f"/api/episodes/{run_id}?steps_limit=0")

    def sweep(self):
        body = {"targets": [self.target] * 2, "model_ids": [f"local/{name}" for name in MODELS]}
        sweep = self._insist("/api/v1/corpus/sweeps", body, headers=self._key()).json()
        self.ledger.sweeps[sweep["id"]] = sweep["job_count"]
        self._await(f"/api/v1/corpus/sweeps/{sweep['id']}")

    def comparison(self):
        body = {"amendment_id": self.amendment["id"], "challenge_id": self.challenge["id"], "model_id": self.model_id}
        comparison_id = self._request("POST", f"{GOVERNANCE}/comparisons", json=body).json()["id"]
        self.ledger.comparisons.add(comparison_id)
        self._await(f"{GOVERNANCE}/comparisons/{comparison_id}")

    def own_run(self):
        """A 409 says that the run was abandoned while the server was away."""
        body = {"challenge_id": self.challenge["id"], "model_id": "mine", "idle_seconds": self._idle_seconds}
        begun = self._request("POST", "/api/v1/runs", json=body).json()
        run_id, cases = begun["id"], list(enumerate(begun["cases"]))
        self.ledger.runs.add(run_id)
        for batch in (cases[start : start + 3] for start in range(0, len(cases), 3)):
            steps = [{"gold_item_id": case["gold_item_id"], "agent_output": case["input"]} for _, case in batch]
            if not self._insist(f"/api/v1/runs/{run_id}/steps", {"steps": steps}, allowed=[409]).is_success:
                return
            self.ledger.steps.update((run_id, position, case["input"]) for position, case in batch)
            self._export_spans(run_id)
            self._stopping.wait(0.1)
        self._insist(f"/api/v1/runs/{run_id}/complete", {})
        self.ledger.completed.add(run_id)

    def _export_spans(self, run_id):
        now, ids = time.time_ns(), [random.randbytes(8).hex() for _ in range(5)]
        shared = {"traceId": uuid.uuid4().hex, "name": "work", "startTimeUnixNano": now, "endTimeUnixNano": now + 1}
        shared["attributes"] = [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]
        export = {"resourceSpans": [{"scopeSpans": [{"spans": [shared | {"spanId": each} for each in ids]}]}]}
        assert self._insist("/v1/traces", export, headers={"x-versalist-run-id": run_id}).json() == {}
        self.ledger.spans.update((run_id, span_id) for span_id in ids)

    def imported_run(self, cases=100):
        run_id = self._request("POST", "/api/v1/imports", content=b"".join(import_lines(cases))).json()["id"]
        self.ledger.imports[run_id] = cases
        self._stopping.wait(0.5)
