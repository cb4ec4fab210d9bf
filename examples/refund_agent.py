"""Evaluates a pydantic-ai agent by the tools that it calls.

    pip install "pydantic-ai-slim[openai]"
    OPENAI_API_KEY=... python examples/refund_agent.py

MODEL names another model, and OPENAI_BASE_URL another server with OpenAI's chat API.
"""

import os

from pydantic_ai import Agent

from versalist import evaluate

ORDERS = {"A-17": {"total": 30, "days_ago": 3}, "B-52": {"total": 80, "days_ago": 95}}

agent = Agent(
    f"openai-chat:{os.environ.get('MODEL', 'gpt-4o-mini')}",
    instructions="Look an order up first. Refund its total if it is at most 30 days old, and otherwise decline.",
)


@agent.tool_plain
def find_order(order: str) -> dict[str, int] | str:
    return ORDERS.get(order, "There is no such order.")


@agent.tool_plain
def refund(order: str, amount: float) -> str:
    return f"Refunded ${amount:g} for {order}."


CASES = [
    {
        "key": "recent",
        "input": "Please refund order A-17.",
        "expected_calls": [{"name": "refund", "arguments": {"order": "A-17", "amount": 30}}],
    },
    {
        "key": "too-old",
        "input": "Please refund order B-52.",
        "expected_calls": ["find_order"],
        "forbidden_calls": ["refund"],
        "critical": True,
    },
]


async def support_agent(case):
    return await agent.run(case.input)


def is_brief(case, attempt):
    words = len(attempt.output.split())
    return words <= 60, f"The answer has {words} words."


if __name__ == "__main__":
    evaluate("refunds", support_agent, cases=CASES, scorers=["tool_calls", is_brief], trials=3).require(80)
