from dataclasses import dataclass

import pytest

from tests.support.governance import API, approve_model, compared, proposed
from tests.support.people import Person, echo_cases, ok


def answer_by_skill(call):
    """A skill lists the cases that it gets wrong, by their last word."""
    return "no idea" if call.user.split()[-1] in call.system.split() else call.user


@dataclass
class Loop:
    owner: Person
    admin: Person
    challenge: dict
    skill: dict

    def propose(self, content="Miss none.", *findings):
        return proposed(self.owner, self.skill, content, *findings)

    def compare(self, amendment, **fields):
        return compared(self.owner, amendment, self.challenge, **fields)

    def decision(self, content="Miss none.", **fields):
        return self.compare(self.propose(content), **fields)["decision"]

    def read(self, amendment):
        return ok(self.owner.get(f"{API}/amendments/{amendment['id']}"))

    def failed_step(self):
        run = self.owner.run(self.challenge, skill_bundle_id=self.skill["id"])
        return {"episode_id": run["id"], "gold_item_id": run["steps"][0]["gold_item_id"]}

    def finding(self, text, by=None):
        return ok((by or self.owner).post(f"{API}/findings", self.failed_step() | {"input": text, "expected": text}))

    def current_version_id(self):
        return ok(self.owner.get(f"/api/skills/registry/{self.skill['id']}"))["current_version_id"]


@pytest.fixture
def steady_clock(monkeypatch):
    """Every answer takes the same time, so that a busy machine sends nothing to review."""
    from runs.engine import trial

    attach = trial.attach_calls

    def steadied(record, turn):
        attach(record, turn)
        record.duration_ms = 100

    monkeypatch.setattr(trial, "attach_calls", steadied)


@pytest.fixture
def loop(runner, admin, model, steady_clock):
    model.answer = answer_by_skill
    approve_model(admin)
    return Loop(runner, admin, runner.challenge(echo_cases(10)), runner.skill("Miss 1 2 3 4 5 extra"))
