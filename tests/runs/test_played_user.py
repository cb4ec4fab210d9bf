import pytest

from tests.support.agents import CASE, FORMATS, first_trial, run_agent, serve
from tests.support.governance import approve_model, proposed, register
from tests.support.model_server import Says, calling, failure, script
from tests.support.people import error_of

USER = {"model_id": "local/user", "instructions": "Be curt."}
SCENARIO = CASE | {"input": "You are Ann, and you want your money back."}


def cast(model, agent, user):
    model.answer = lambda call: (script(*user) if call.model == "user" else script(*agent))(call)


def sent_to(model, name):
    return [call for call in model.calls if call.model == name]


def said(run):
    return [(each["role"], each["text"]) for each in first_trial(run)["trajectory"] if each["type"] == "message"]


@pytest.mark.parametrize("provider", FORMATS)
def test_each_side_sees_only_what_the_other_said(owner, model, provider):
    serve(owner, model, provider)
    agent = [Says("Which order?", thinking="Secret plan"), calling("refund", amount=30), "<think>Ha</think>Done"]
    cast(model, agent, [Says("A refund, please.", thinking="As Ann"), "Order 7.", "Thanks! ###STOP###"])
    run = run_agent(owner, [SCENARIO], user=USER)
    assert (run["score_percentage"], said(run)[0], said(run)[-1]) == (
        100,
        ("user", "A refund, please."),
        ("user", "Thanks!"),
    )
    to_user, to_agent = (str([call.body for call in sent_to(model, name)]) for name in ("user", "agent"))
    assert all(text in to_user for text in ("You are Ann", "Be curt.", "Which order?", "Done"))
    assert not any(text in to_user for text in ("Secret plan", "<think>", "amount", "orders_look_up"))
    assert not any(text in to_agent for text in ("Ann", "curt", "STOP", "Thanks"))
    trace = owner.trace(run["id"])
    assert [event["model"] for event in trace["events"] if event["name"] == "played_user"] == ["local/user"] * 3
    assert (first_trial(run)["output_tokens"], trace["summary"]["output_tokens"]) == (15, 30)


@pytest.mark.parametrize(
    ("user", "messages"),
    [
        (["Hi"], 3),
        (["Hi", "**### STOP ###**"], 1),
        (["Hi", "STOP"], 1),
        (["Hi ###STOP###", "###STOP###"], 1),
        (["Hi", "STOP charging me", "###STOP###"], 2),
    ],
)
def test_it_ends_by_its_marker_or_at_max_turns(owner, model, user, messages):
    serve(owner, model)
    cast(model, ["Done"], user)
    run = run_agent(owner, [SCENARIO], user=USER | {"max_turns": 3})
    assert (run["score_percentage"], len(sent_to(model, "agent"))) == (100, messages)
    assert "#" not in str(sent_to(model, "agent")[-1].body)


def test_it_goes_on_from_a_chat_and_its_turns(owner, model):
    serve(owner, model)
    cast(model, ["Done"], ["Played"])
    case = {"messages": [{"role": "user", "content": "Chat"}], "turns": ["Turn"], "expected": "Done"}
    run = run_agent(owner, [case], user=USER | {"max_turns": 1})
    assert [text for role, text in said(run) if role == "user"] == ["Chat", "Turn", "Played"]


@pytest.mark.parametrize(
    ("user", "cause"),
    [(["Hi", failure(400)], "provider_error"), (["Hi", Says()], "invalid_output"), (["###STOP###"], "invalid_output")],
)
def test_its_fault_is_void(owner, model, user, cause):
    serve(owner, model)
    cast(model, ["Done"], user)
    run = run_agent(owner, [SCENARIO], user=USER)
    trial = first_trial(run)
    assert (trial["status"], trial["failure_cause"], trial["void_fields"]) == ("void", cause, ["user_message"])
    assert run["steps"][0]["agent_output"] is None


def test_an_agent_that_floods_its_user_has_exceeded(owner, model):
    serve(owner, model)
    cast(model, ["Well " * 10_000], ["Hi", failure(400, "Too long", "context_length_exceeded")])
    assert first_trial(run_agent(owner, [SCENARIO], user=USER))["status"] == "exceeded"


def test_every_trial_has_its_own_seed_on_both_sides(owner, model):
    serve(owner, model)
    cast(model, ["Done"], ["Hi"])
    run_agent(owner, [SCENARIO], user=USER | {"max_turns": 1}, run={"seed": 5, "trials": 2, "temperature": 0})
    sent = {(call.model, call.body["seed"], call.body.get("temperature")) for call in model.calls}
    assert sent == {("agent", 5, 0), ("agent", 6, 0), ("user", 5, None), ("user", 6, None)}


def test_its_model_must_exist(owner, model):
    serve(owner, model)
    response = owner.request_run(owner.challenge([SCENARIO], user={"model_id": "gone/user"}))
    assert response.status_code >= 400 and "gone/user" in response.json()["error"]["message"]
    assert "played user" in response.json()["error"]["message"]


def test_a_private_case_reaches_it_only_through_a_trusted_provider(owner, admin, teammate, model):
    serve(admin, model, shared=True)
    teammate.provider(model, name="own", models=["user"])
    cast(model, ["Done"], ["Hi"])
    cases = [SCENARIO, CASE | {"input": "Hidden scenario", "private": True}]
    challenge = owner.challenge(cases, user={"model_id": "own/user", "max_turns": 1})
    run = teammate.run(challenge, model_id="local/agent")
    assert (run["score_percentage"], len(model.calls)) == (100, 2) and "Hidden" not in str(model.calls)


def test_a_member_cannot_stand_in_for_it_in_a_comparison(owner, admin, teammate, model):
    admin.provider(model, shared=True)
    approve_model(admin)
    for person in (owner, teammate):
        person.provider(model, name="own", models=["user"])
    challenge = owner.challenge(user={"model_id": "own/user"})
    amendment = proposed(owner, owner.skill(), "Be kinder.")
    assert error_of(register(teammate, amendment, challenge)) == (403, "MODEL_NOT_APPROVED")
    assert register(owner, amendment, challenge).status_code == 201
