"""Trajectories for the run protocol, written briefly."""

CALLS = {"id": "calls", "label": "Calls", "scorer": {"kind": "tool_calls"}}
TOOLS = [{"name": name} for name in ("look_up", "refund", "note", "delete_account")]
CASE = {
    "input": "Refund order 7",
    "expected_calls": [{"name": "look_up", "arguments": {"id": 7}}, {"name": "refund", "arguments": {"amount": 30}}],
    "forbidden_calls": ["delete_account"],
}


def user(text):
    return {"type": "message", "role": "user", "text": text}


def agent(text="", **measures):
    return {"type": "message", "role": "assistant", "text": text, **measures}


def call(name, result="OK", **arguments):
    return {"type": "tool_call", "name": name, "arguments": arguments, "result": result}


def refunding(amount, events=6, words="It is refunded."):
    """An even number of events, with the refund in their middle and look-ups of other orders around it."""
    orders = [{"order": n, "status": "delivered", "lines": [{"sku": f"A{n}", "price": 3}] * 8} for n in range(events)]
    turns = [[agent(), call("look_up", orders[n], id=100 + n)] for n in range((events - 6) // 2)]
    turns.insert(len(turns) // 2, [agent(), call("look_up", id=7), agent(), call("refund", amount=amount)])
    return [user(CASE["input"]), *(event for turn in turns for event in turn), agent(words)]


def step_of(trajectory):
    said = [event["text"] for event in trajectory if event.get("role") == "assistant"]
    return {"agent_output": said[-1] if said else "", "trajectory": trajectory}
