"""A runner for checks, as small as the protocol allows."""

from hashlib import sha1, sha256

from tests.support.governance import API
from tests.support.people import ok


def side(tree, command="agent", **fields):
    """Hashes are made of the words that are given. With no tree, it is outside git."""
    in_git = {name: sha1(f"{name} {tree}".encode()).hexdigest() for name in ("commit", "tree")} if tree else {}
    return {**in_git, "command_hash": sha256(command.encode()).hexdigest(), **fields}


def right(case, trial):
    return {"agent_output": case["input"]}


def wrong(case, trial):
    return {"agent_output": "no idea"}


def register(caller, baseline="old", candidate="new", **fields):
    """A side is a word for its tree, or whole."""
    sides = {"baseline": baseline, "candidate": candidate}
    body = {role: side(each) if isinstance(each, str) else each for role, each in sides.items()}
    return caller.post(f"{API}/checks", {"agent": "bot", "challenge": "challenge", **body, **fields})


def ask(caller, check):
    return ok(caller.post(f"{API}/checks/{check['id']}/next"))


def steps_for(asked, role, agent):
    return [
        {"gold_item_id": case["gold_item_id"], "trial": trial["trial"], **agent(case, trial)}
        for case in asked["cases"]
        for trial in case[role]
    ]


def send(caller, check, role, steps):
    return caller.post(f"/api/v1/runs/{check['runs'][role]['id']}/steps", {"steps": steps})


def answer(caller, asked, old=wrong, new=right):
    for role, agent in (("baseline", old), ("candidate", new)):
        if steps := steps_for(asked, role, agent):
            ok(send(caller, asked, role, steps))


def finish(caller, check, old=wrong, new=right):
    while (asked := ask(caller, check))["status"] == "running":
        answer(caller, asked, old, new)
    return asked


def checked(caller, baseline="old", candidate="new", old=wrong, new=right, **fields):
    """The last reply, with its `decision` at hand."""
    ended = finish(caller, ok(register(caller, baseline, candidate, **fields)), old, new)
    return ended | {"decision": ended["comparison"]["decision"]}
