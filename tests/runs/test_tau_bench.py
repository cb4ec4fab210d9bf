from collections import Counter

from tests.support.needs import field_file
from tests.support.tau_bench import conversations, send_conversations


def test_real_conversations_give_the_published_pass_rates_and_keep_every_call(owner):
    path = field_file("agents/tau_airline_gpt4o.json")
    run = send_conversations(owner, path)
    steps = {step["key"]: step for step in run["steps"]}
    assert (run["status"], run["score_percentage"]) == ("completed", 42)
    assert Counter(step["distribution"]["passed"] for step in steps.values()) == {0: 14, 1: 12, 2: 10, 3: 4, 4: 10}
    curve = [round(point["pass_all_k"], 3) for point in run["pass_curve"]]
    assert curve == [0.420, 0.273, 0.220, 0.200]
    for recorded in conversations(path):
        trial = steps[f"task-{recorded['task_id']}"]["trials"][recorded["trial"]]
        calls = [(event["name"], event["result"]) for event in trial["trajectory"] if event["type"] == "tool_call"]
        assert calls == [(each["name"], each["content"]) for each in recorded["traj"] if each["role"] == "tool"]
        said = [each["content"] for each in recorded["traj"] if each["role"] == "assistant" and each["content"]]
        assert (trial["agent_output"], trial["calls_known"]) == (said[-1], True)
