"""How the example agent handles a refund. It obeys the rules that its skill has, and guesses where there are none."""

import json
import random
import re
from typing import Any

Message = dict[str, Any]

_ORDER = re.compile(r"\b[A-Z]-\d{4}\b")
_AGE_RULE = re.compile(r"over (\d{1,4}) days")
_ITEM_RULE = re.compile(r"only the items?\b")
# What it takes for too old, when it stops to think about age at all.
_GUESSED_DAYS = 90


def next_message(skill: str, messages: list[Message], chance: random.Random) -> Message:
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    if not (number := _ORDER.search(said)):
        return _say(chance, "I'm sorry to hear that. What is your order number?", "I can help. Which order is it?")
    if messages[-1]["role"] != "tool":
        return _call(messages, "look_up_order", order_id=number[0])
    last = next(message for message in reversed(messages) if message.get("tool_calls"))["tool_calls"][0]["function"]
    if last["name"] == "refund":
        amount = json.loads(last["arguments"])["amount"]
        return _say(chance, f"Sorry about that. I have refunded ${amount:g}.", f"${amount:g} is on its way to you.")
    if last["name"] == "hand_over":
        return _say(chance, "This order is too old for me to refund, so a colleague will write to you.")
    order = _order_in(messages[-1]["content"])
    if order is None:
        return _say(chance, f"I can't find order {number[0]}. Could you check the number?")
    if not (named := [price for item, price in order["items"].items() if item in said.lower()]):
        return _say(chance, f"It arrived {order['days_ago']} days ago.")
    rule = _AGE_RULE.search(skill)
    if order["days_ago"] > (int(rule[1]) if rule else _GUESSED_DAYS) and (rule or chance.random() < 0.5):
        return _call(messages, "hand_over", reason=f"The order arrived {order['days_ago']} days ago.")
    is_careful = _ITEM_RULE.search(skill) or chance.random() < 0.5
    return _call(messages, "refund", order_id=number[0], amount=sum(named) if is_careful else order["total"])


def _order_in(result: str) -> dict[str, Any] | None:
    try:
        order = json.loads(result)
    except ValueError:
        return None
    return order if isinstance(order, dict) and {"items", "days_ago", "total"} <= order.keys() else None


def _say(chance: random.Random, *wordings: str) -> Message:
    return {"content": chance.choice(wordings)}


def _call(messages: list[Message], name: str, **arguments: Any) -> Message:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call_{len(messages)}", "type": "function", "function": function}]}
