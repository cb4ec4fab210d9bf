import uuid

import pytest

from runs.engine.execution import execute_run
from tests.governance.conftest import answer_by_skill
from tests.support.governance import API, approve_model, compared, promote, proposed, register
from tests.support.model_server import completion, failure
from tests.support.people import echo_cases, error_of, ok

EXTRA = {"input": "text extra", "expected": "text extra"}


def values_of(decision):
    return {check["name"]: check["value"] for check in decision["checks"]}


def test_both_sides_run_turn_about_on_what_was_frozen(loop, model):
    loop.owner.provider(model, max_concurrency=1)
    finding = loop.finding("text extra")
    comparison = ok(register(loop.owner, loop.propose("Miss none.", finding), loop.challenge, trials=2))
    assert error_of(loop.owner.post(f"{API}/comparisons/{comparison['id']}/decision")) == (409, "COMPARISON_RUNNING")
    loop.owner.challenge(echo_cases(2))
    loop.owner.submit(f"/governance/findings/{finding['id']}", input="text edited", expected="text edited")
    model.calls.clear()
    execute_run(uuid.UUID(comparison["baseline_episode_id"]))

    inputs = [*(case["input"] for case in echo_cases(10)), "text extra"]
    skills = ("Miss 1 2 3 4 5 extra", "Miss none.")
    rounds = [[text for text in inputs for _ in range(trials)] for trials in (2, 1)]
    sent = [(call.user, call.system) for call in model.calls]
    assert sent[:66] == [(text, skill) for each in rounds for text in each for skill in skills][: len(sent)]
    seeds = [call.body["seed"] for call in model.calls]
    assert (seeds[0], len(set(seeds))) == (7, len(seeds))
    decision = ok(loop.owner.post(f"{API}/comparisons/{comparison['id']}/decision"))
    assert (decision["outcome"], decision["wins"], values_of(decision)["cases"]) == ("promote", 6, 11)
    assert ok(loop.owner.get("/api/challenges/challenge"))["version"] == 2
    # The release passed the finding as it was, not as it is.
    ok(promote(loop.admin, decision))
    assert ok(loop.owner.get(f"{API}/findings"))["items"][0]["status"] == "open"


def test_a_repeated_input_counts_once_and_must_agree(loop):
    source = loop.failed_step()
    for text in ({}, {"input": "text new", "expected": "text new"}, {"input": "text new", "expected": "text new"}):
        ok(loop.owner.post(f"{API}/findings", source | text))
    for text in ("text 1", "text new"):
        refused = loop.owner.post(f"{API}/findings", source | {"input": text, "expected": "other"})
        assert error_of(refused) == (409, "FINDING_CONFLICT")
    assert error_of(loop.owner.post(f"{API}/findings", source | {"input": "text lacking"})) == (400, "VALIDATION_ERROR")
    amendment = loop.propose()
    assert values_of(loop.compare(amendment)["decision"])["cases"] == 11
    assert ok(loop.owner.get("/api/challenges/challenge"))["case_count"] == 10

    loop.owner.challenge([*echo_cases(10), {"input": "text new", "expected": "changed"}])
    assert error_of(register(loop.owner, amendment, loop.challenge)) == (409, "FINDING_CONFLICT")


@pytest.mark.parametrize("guess", ["text secret", "wrong"])
def test_a_guess_at_a_teammates_finding_is_answered_alike_right_or_wrong(loop, teammate, model, guess):
    loop.admin.provider(model, name="shared", shared=True)
    approve_model(loop.admin, "shared/echo")
    loop.finding("text secret", by=teammate)
    guessed = loop.failed_step() | {"input": "text secret", "expected": guess}
    ok(loop.owner.post(f"{API}/findings", guessed), 201)
    assert values_of(loop.decision(model_id="shared/echo"))["cases"] == 11
    assert error_of(loop.admin.post(f"{API}/findings", guessed | {"expected": "other"})) == (409, "FINDING_CONFLICT")


def test_a_trace_event_becomes_a_finding(loop, model):
    model.answer = lambda call: failure(400) if call.user == "text 2" else call.user
    run = loop.owner.run(loop.challenge)
    event = next(each for each in loop.owner.trace(run["id"])["events"] if each["status"] == "error")
    finding = ok(loop.owner.post(f"{API}/findings", {"episode_id": run["id"], "trace_event_id": event["id"]}))
    assert finding["step"] == 2 and "text 2" in loop.owner.page(f"/governance/findings/{finding['id']}")
    other = {"episode_id": loop.owner.run(loop.challenge)["id"], "trace_event_id": event["id"]}
    assert error_of(loop.owner.post(f"{API}/findings", other)) == (404, "NOT_FOUND")


def test_a_teammates_finding_goes_only_through_an_approved_provider(loop, teammate, model):
    loop.finding("text theirs", by=teammate)
    amendment = loop.propose()
    assert error_of(register(loop.owner, amendment, loop.challenge)) == (403, "RUN_POLICY_BLOCKED")
    assert not any("theirs" in call.user for call in model.calls)
    provider = ok(loop.owner.get("/api/v1/integrations"))["items"][0]
    ok(loop.admin.post(f"/api/v1/integrations/{provider['id']}/approval", {"base_url": model.url}))
    assert loop.compare(amendment)["status"] == "finished"


def test_a_refusal_says_what_is_missing(runner, admin):
    amendment, challenge = proposed(runner, runner.skill(), "Another text."), runner.challenge()
    admin.submit("/settings/payloads/capture")
    both = register(runner, amendment, challenge).json()["error"]["message"]
    approve_model(admin)
    one = register(runner, amendment, challenge).json()["error"]["message"]
    assert [("capture" in words, "snapshot" in words) for words in (both, one)] == [(True, True), (True, False)]
    assert ok(runner.get("/api/episodes"))["total"] == 0


def test_a_candidate_cannot_gain_by_breaking_on_hard_cases(loop, model):
    def breaks(call):
        return failure(400) if "none" in call.system and call.user != "text 1" and int(call.user[5:]) < 6 else None

    model.answer = lambda call: breaks(call) or answer_by_skill(call)
    decision = loop.decision()
    assert (decision["outcome"], values_of(decision)["cases"]) == ("manual_review", 6)
    assert "void trials: 4" in decision["evidence_gaps"]
    assert error_of(promote(loop.admin, decision)) == (409, "RELEASE_REFUSED")


def test_one_lost_case_rejects_whatever_the_gain(loop):
    decision = loop.decision("Miss 9")
    assert (decision["outcome"], values_of(decision)["improvement"]) == ("reject", 40)
    assert (decision["may_overrule"], promote(loop.admin, decision).status_code) == (True, 409)


@pytest.mark.parametrize(
    "prices", [{}, {"input_price": 0, "output_price": 0}, {"input_price": 0.07, "output_price": 0.07}]
)
@pytest.mark.parametrize(("tokens", "outcome"), [(1199, "promote"), (1200, "promote"), (1201, "manual_review")])
def test_cost_on_its_limit_passes(loop, model, prices, tokens, outcome):
    loop.owner.provider(model, **prices)
    model.answer = lambda call: completion(
        answer_by_skill(call),
        {"prompt_tokens": (tokens if "none" in call.system else 1000) - 3, "completion_tokens": 3},
    )
    decision = loop.decision()
    assert (decision["outcome"], decision["cost_basis"]) == (outcome, "usd" if prices.get("input_price") else "tokens")


def test_a_self_reported_run_cannot_back_a_release(loop):
    mine, amendment = loop.owner.report(loop.challenge, [case["input"] for case in echo_cases(10)]), loop.propose()
    assert register(loop.owner, amendment, loop.challenge, candidate_episode_id=mine["id"]).status_code == 400
    run_id = ok(register(loop.owner, amendment, loop.challenge))["candidate_episode_id"]
    step = {"gold_item_id": mine["steps"][0]["gold_item_id"], "agent_output": "text 1"}
    assert loop.owner.post(f"/api/v1/runs/{run_id}/steps", {"steps": [step]}).status_code in (403, 404, 409)
    assert loop.owner.episode(run_id)["scored_step_count"] == 0


def test_cancelled_and_deleted_attempts_stay_listed(loop):
    amendment = loop.propose("Miss 9")
    rejected = loop.compare(amendment)
    assert loop.owner.client.delete(f"/api/episodes/{rejected['candidate_episode_id']}").status_code < 300
    cancelled = ok(register(loop.owner, amendment, loop.challenge))
    assert ok(loop.owner.post(f"{API}/comparisons/{cancelled['id']}/cancel"))["status"] == "failed"
    assert error_of(loop.owner.post(f"{API}/comparisons/{cancelled['id']}/decision")) == (409, "COMPARISON_INCOMPLETE")
    read = loop.read(amendment)
    assert (read["status"], [each["status"] for each in read["comparisons"]]) == ("rejected", ["failed", "finished"])
    assert "was deleted" in loop.owner.page(f"/governance/comparisons/{rejected['id']}")
    assert "was cancelled" in loop.owner.page(f"/governance/comparisons/{cancelled['id']}")


def test_one_side_goes_on_when_the_other_is_cancelled(loop):
    comparison = ok(register(loop.owner, loop.propose(), loop.challenge))
    ok(loop.owner.post(f"/api/episodes/{comparison['baseline_episode_id']}/cancel"))
    execute_run(uuid.UUID(comparison["candidate_episode_id"]))
    assert loop.owner.episode(comparison["candidate_episode_id"])["status"] == "completed"
    assert ok(loop.owner.post(f"{API}/comparisons/{comparison['id']}/decision"))["outcome"] == "manual_review"


def test_a_proposal_is_not_published_with_a_public_skill(loop, stranger):
    loop.owner.skill("Miss 1 2 3 4 5 extra", visibility="public")
    amendment = loop.propose("UNRELEASED")
    assert [each["version"] for each in ok(stranger.get("/api/skills/registry/skill"))["versions"]] == [1]
    assert stranger.get("/skill-bundles/skill", version=amendment["proposed_version"]).status_code == 404
    assert "UNRELEASED" in loop.owner.page("/skill-bundles/skill", version=amendment["proposed_version"])


def test_the_operator_can_turn_comparisons_off(loop, settings):
    settings.BACKGROUND_RUNS = False
    assert error_of(register(loop.owner, loop.propose(), loop.challenge)) == (503, "SECURITY_REVIEW_REQUIRED")


def test_a_finding_confirms_no_guess_at_a_private_case(loop, teammate, model):
    challenge = loop.owner.challenge([*echo_cases(5), {"input": "secret", "expected": "B", "private": True}])
    source = loop.failed_step()
    assert loop.owner.post(f"{API}/findings", source | {"input": "secret", "expected": "A"}).status_code == 409
    assert teammate.post(f"{API}/findings", source | {"input": "secret", "expected": "A"}).status_code == 201
    loop.admin.provider(model)
    assert values_of(compared(loop.admin, loop.propose(), challenge)["decision"])["cases"] == 7


def test_a_member_cannot_stand_in_for_the_judge(loop, teammate, model):
    judge = {"id": "good", "scorer": {"kind": "judge", "model_id": "panel/echo", "criteria": "Good?"}}
    challenge, amendment = loop.owner.challenge(echo_cases(5), [judge], slug="judged"), loop.propose()
    for person in (loop.owner, teammate):
        person.provider(model), person.provider(model, name="panel")
    assert error_of(register(teammate, amendment, challenge)) == (403, "MODEL_NOT_APPROVED")
    assert register(loop.owner, amendment, challenge).status_code == 201


def test_a_pass_on_easier_cases_does_not_hide_the_rejection(loop):
    amendment = loop.propose("Miss 9")
    loop.compare(amendment)
    compared(loop.owner, amendment, loop.owner.challenge([*echo_cases(5), EXTRA], slug="easier"))
    read = loop.read(amendment)
    assert read["status"] == "needs_review" and "1 other comparison of the same text did not pass" in read["summary"]


def test_an_attempt_that_stops_early_still_records_the_cases_that_look_worse(loop, model):
    amendment = loop.propose()
    passed = loop.compare(amendment)["decision"]
    loop.owner.provider(model, max_concurrency=1)
    again = ok(register(loop.owner, amendment, loop.challenge))
    assert error_of(promote(loop.admin, passed)) == (409, "RELEASE_REFUSED")
    model.answer = lambda call: failure(401) if call.user == "text 9" else "no" if "none" in call.system else call.user
    execute_run(uuid.UUID(again["baseline_episode_id"]))
    read = loop.read(amendment)
    assert (read["comparisons"][0]["status"], read["status"]) == ("failed", "needs_review")
    assert read["comparisons"][0]["decision"]["cases"]["unconfirmed"]["count"] == 8
    assert error_of(promote(loop.admin, passed)) == (409, "RELEASE_REFUSED")
