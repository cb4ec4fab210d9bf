"""A hosted run, from the request that starts it until the API says that it has ended."""

import math
import statistics
from functools import partial

from benchmarks.harness import endpoint, product, report, seconds
from tests.support.cases import make_cases

CASES, AT_ONCE, DELAY = 1_000, 32, 0.2
# In dollars a million tokens. Every call reserves money, and the default cap of $25 is far away.
PRICES = {"input_price": 2.5, "output_price": 10}
_ORDER = {
    "type": "object",
    "properties": {
        "order_id": {"type": "integer", "description": "The order's number"},
        "note": {"type": "string", "description": "Why it is done"},
    },
    "required": ["order_id", "note"],
}
# The endpoint calls each in turn, so a case takes four model calls.
TOOLS = [
    {"name": name, "description": f"{name.title()} an order", "parameters": _ORDER, "result": '{"status": "done"}'}
    for name in ("find", "check", "refund")
]


def run(account, challenge, model_id):
    assert account.finished(account.start(challenge, model_id=model_id), 600, steps_limit=0)["status"] == "completed"


def main():
    with product() as account, endpoint(DELAY) as slow, endpoint(0) as instant:
        challenge, ideal = account.challenge(make_cases(CASES)), math.ceil(CASES / AT_ONCE) * DELAY
        work = partial(run, account, challenge, account.provider(slow, max_concurrency=AT_ONCE))
        first, later = seconds(work), statistics.median(seconds(work) for _ in range(3))
        report("run_1000_cases_first_after_start", seconds=first, ideal=ideal, ratio=first / ideal)
        report("run_1000_cases", seconds=later, ideal=ideal, ratio=later / ideal)
        work = partial(run, account, challenge, account.provider(instant, name="instant"))
        report("run_with_no_delay", cases_per_second=CASES / statistics.median(seconds(work) for _ in range(3)))

        work = partial(
            run, account, challenge, account.provider(slow, name="priced", max_concurrency=AT_ONCE, **PRICES)
        )
        later = statistics.median(seconds(work) for _ in range(3))
        report("run_1000_priced_cases", seconds=later, ideal=ideal, ratio=later / ideal)
        work = partial(run, account, challenge, account.provider(instant, name="priced-instant", **PRICES))
        report("priced_run_with_no_delay", cases_per_second=CASES / statistics.median(seconds(work) for _ in range(3)))

        challenge = account.challenge(make_cases(CASES), slug="with-tools", tools=TOOLS)
        ideal *= len(TOOLS) + 1
        work = partial(run, account, challenge, account.provider(slow, name="slow", max_concurrency=AT_ONCE))
        later = statistics.median(seconds(work) for _ in range(3))
        report("run_1000_cases_of_three_tool_calls", seconds=later, ideal=ideal, ratio=later / ideal)
        work = partial(run, account, challenge, account.provider(instant, name="tools-instant"))
        rate = CASES / statistics.median(seconds(work) for _ in range(3))
        report("three_tool_calls_with_no_delay", cases_per_second=rate)
