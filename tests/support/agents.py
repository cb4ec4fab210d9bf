"""A support agent's challenge, and a loopback model that serves it in either format."""

FORMATS = ["custom", "anthropic"]
ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
LOOK_UP = {"name": "orders.look_up", "description": "Finds an order", "parameters": ORDER, "result": {"total": 30}}
REFUND = {"name": "refund", "parameters": {"type": "object", "properties": {"amount": {"type": "number"}}}}
CASE = {"input": "Refund order 7", "expected": "Done"}


def serve(person, model, provider="custom", **fields):
    """Registers the models `local/agent` and `local/user`."""
    return person.provider(model, models=("agent", "user"), provider=provider, **fields)


def run_agent(person, cases=(CASE,), run=None, **challenge):
    challenge.setdefault("tools", [LOOK_UP, REFUND])
    return person.run(person.challenge(list(cases), **challenge), model_id="local/agent", **(run or {}))


def first_trial(run):
    return run["steps"][0]["trials"][0]
