"""Whatever is proposed, compared, reviewed, released, rolled back and withdrawn, only a checked version is current."""

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import checks
from tests.support.governance import API, promote, proposed, roll_back
from tests.support.model_server import completion
from tests.support.people import echo_cases, ok

# Which of the changes or decisions so far, counted back from the latest.
RECENT = st.sampled_from([1, 1, 1, 2, 3, 4])
MOSTLY = st.sampled_from([True, True, True, False])
TRUTHS = st.sampled_from(["better", "better", "better but dearer", "worse"])


def pick(items, back):
    return items[-min(back, len(items))]


class History(RuleBasedStateMachine):
    """Tries each action whether or not it should be allowed, and keeps its own account of what was."""

    def __init__(self, loop, model):
        super().__init__()
        self.loop, self.model, self.savepoint = loop, model, transaction.savepoint()
        # The first version and those that were promoted over it and not rolled back since, and their changes.
        self.standing, self.in_force = [], []
        self.changes, self.decisions, self.latest_release = [], [], None

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def note(self, change, decision, truth, *, is_committed=True):
        earlier = [each for each in self.decisions if each["change"]["wording"] == change["wording"]]
        is_retry = any(not each["allows"] for each in earlier)
        wanted = "reject" if truth == "worse" else "promote" if truth == "better" and not is_retry else "manual_review"
        assert decision["outcome"] == wanted
        change["decision_id"] = decision["id"]
        self.decisions.append(
            decision | {"change": change, "allows": wanted == "promote", "is_committed": is_committed}
        )

    def counts(self, decision):
        change = decision["change"]
        is_current = not self.standing or change["sides"][0] == self.standing[-1]
        is_open = is_current and not change["is_withdrawn"] and change["id"] not in self.in_force
        return is_open and change["decision_id"] == decision["id"]

    @precondition(lambda self: self.decisions)
    @rule(back=RECENT, approve=st.booleans())
    def review(self, back, approve):
        decision = pick(self.decisions, back)
        reply = self.loop.admin.post(f"{API}/decisions/{decision['id']}/review", {"approve": approve, "reason": "So"})
        is_allowed = self.counts(decision) and decision["outcome"] == "manual_review" and not decision["review"]
        assert reply.status_code == (200 if is_allowed else 409)
        if is_allowed:
            decision |= {"review": reply.json()["review"], "allows": approve}

    @precondition(lambda self: self.decisions)
    @rule(back=RECENT)
    def release(self, back):
        decision = pick(self.decisions, back)
        gates = self.loop.read(decision["change"])["gates"]
        reply = promote(self.loop.admin, decision, self.latest_release)
        is_allowed = self.counts(decision) and decision["allows"] and decision["is_committed"]
        assert reply.status_code == (201 if is_allowed else 409)
        if reply.status_code == 201:
            assert all(gate["state"] in ("passed", "waived") for gate in gates if gate["blocking"])
            self.latest_release = reply.json()
            base, proposed = decision["change"]["sides"]
            self.standing = [*(self.standing or [base]), proposed]
            self.in_force.append(decision["change"]["id"])

    @precondition(lambda self: self.latest_release)
    @rule()
    def roll_back(self):
        reply = roll_back(self.loop.admin, self.latest_release)
        assert reply.status_code == (201 if len(self.standing) > 1 else 409)
        if reply.status_code == 201:
            self.latest_release = reply.json()
            self.standing.pop()
            self.in_force.pop()

    @precondition(lambda self: self.changes)
    @rule(back=RECENT)
    def withdraw(self, back):
        change = pick(self.changes, back)
        if self.loop.owner.post(f"{API}/amendments/{change['id']}/withdraw").status_code == 200:
            assert change["id"] not in self.in_force
            change["is_withdrawn"] = True


class SkillHistory(History):
    @initialize(releases=st.integers(0, 2))
    def begin(self, releases):
        self.standing = [self.loop.skill["version_id"]]
        for wording in range(releases):
            self.propose(wording, "better")
            self.release(1)

    @rule(wording=st.integers(0, 5), truth=st.none() | TRUTHS)
    def propose(self, wording, truth):
        # The same wording is sometimes proposed again, with other white space.
        text = f"Wording {wording}" + " " * len(self.changes)
        self.changes.append(proposed(self.loop.owner, self.loop.skill | {"version_id": self.standing[-1]}, text))
        made = self.changes[-1]
        made |= {
            "wording": wording,
            "is_withdrawn": False,
            "sides": (made["base_version_id"], made["proposed_version_id"]),
        }
        if truth:
            self.compare(1, truth)

    @precondition(lambda self: self.changes)
    @rule(back=RECENT, truth=TRUTHS)
    def compare(self, back, truth):
        change = pick(self.changes, back)
        if change["is_withdrawn"] or change["base_version_id"] != self.standing[-1]:
            return

        def answer(call):
            is_candidate = call.system == change["proposed_content"]
            usage = {"prompt_tokens": 99 if is_candidate and "dearer" in truth else 10, "completion_tokens": 1}
            return completion(call.user if is_candidate == ("better" in truth) else "no idea", usage)

        self.model.answer = answer
        self.note(change, self.loop.compare(change)["decision"], truth)

    @invariant()
    def the_current_version_is_the_latest_that_stands(self):
        assert self.loop.current_version_id() == self.standing[-1]


class AgentHistory(History):
    """Its versions are trees, which may come back, and which are checked in any order against any baseline."""

    @initialize(releases=st.integers(0, 2))
    def begin(self, releases):
        for _ in range(releases):
            self.check(None, 1, "better", is_committed=True)
            self.release(1)

    @rule(base=st.none() | st.none() | st.integers(0, 3), step=st.integers(1, 3), truth=TRUTHS, is_committed=MOSTLY)
    def check(self, base, step, truth, is_committed):
        base = (self.standing or [0])[-1] if base is None else base
        tree = (base + step) % 4

        def agent(is_candidate):
            usage = {"cost_usd": 9 if is_candidate and "dearer" in truth else 1}
            answer = checks.right if is_candidate == ("better" in truth) else checks.wrong
            return lambda *asked: answer(*asked) | {"usage": usage}

        sides = checks.side(f"tree {base}"), checks.side(f"tree {tree}", clean=is_committed)
        check = checks.checked(self.loop.owner, *sides, agent(False), agent(True), goal="improve")
        if (change := next((each for each in self.changes if each["id"] == check["amendment_id"]), None)) is None:
            change = {"id": check["amendment_id"], "wording": tree, "sides": (base, tree), "is_withdrawn": False}
            self.changes.append(change)
        self.note(change, check["decision"], truth, is_committed=is_committed)

    @precondition(lambda self: self.changes)
    @invariant()
    def the_released_tree_is_the_latest_that_stands(self):
        released = ok(self.loop.owner.get(f"{API}/agents/bot"))["released"]
        wanted = checks.side(f"tree {self.standing[-1]}")["tree"] if self.standing else None
        assert (released and released["tree"]) == wanted


@pytest.mark.once
@pytest.mark.parametrize("history", [SkillHistory, AgentHistory])
def test_only_a_checked_version_is_ever_current(loop, model, history):
    loop.owner.challenge(echo_cases(3))
    ok(loop.admin.post(f"{API}/challenges/challenge/limits", {"cases": 1}))
    quick = settings(
        max_examples=6, stateful_step_count=16, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: history(loop, model), settings=quick)
