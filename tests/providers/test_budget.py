"""The arithmetic of the cap, and jobs that share one, with no database and no clock."""

import asyncio
import math
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from versalist.providers.allowance import Allowance, Hold
from versalist.providers.budget import LEEWAY, Block, Claim, grant, trials_at_once
from versalist.providers.call_costs import LONG_ANSWER_TOKENS, CallCosts
from versalist.providers.prices import Price
from versalist.records import Usage

MONEY = st.integers(0, 10_000).map(lambda cents: cents / 100)
CLAIMS = st.builds(lambda held, call, more: Claim(held, call, held + call + more), MONEY, MONEY, MONEY)
BLOCKS = st.lists(st.builds(Block, MONEY, MONEY), max_size=4)
PRICE = Price("test", input_rate=10, output_rate=50)


@given(MONEY, MONEY, CLAIMS, BLOCKS)
def test_a_grant_fits_beside_the_others_unless_it_is_for_a_lone_call(cap, spent, claim, others):
    granted, taken = grant(cap, spent, claim, others), sum(each.reserved for each in others)
    assert granted.usable <= claim.wanted and granted.reserved == max(granted.usable, claim.under_way)
    if spent >= cap:
        assert (granted.usable, granted.left) == (0, 0)
    elif granted.usable and spent + taken + granted.usable > cap * (1 + LEEWAY) + 1e-9:
        assert (taken, claim.under_way, granted.usable) == (0, 0, claim.next_call)


@given(MONEY, MONEY, CLAIMS, BLOCKS)
def test_a_distant_cap_holds_nothing_back(more, spent, claim, others):
    cap = spent + claim.wanted + sum(each.reserved + each.wanted for each in others) + more + 0.01
    assert grant(cap, spent, claim, others).usable == claim.wanted


def test_a_job_that_took_everything_gives_half_back_to_one_that_waits():
    assert grant(100, 0, Claim(0, 1, 500), [Block(0, 500)]).usable == 52.5


@given(st.integers(1, 64), MONEY, MONEY, MONEY, st.integers(0, 100))
def test_open_trials_fit_in_the_money_or_are_one(width, share, first_hold, spent, ended):
    count = trials_at_once(width, share, first_hold, spent, ended)
    assert 1 <= count <= width
    assert count == 1 or count * (spent / ended if ended else first_hold) <= share + 1e-9


@given(st.lists(MONEY), st.integers(0, 10**6), st.none() | st.integers(1, 10**5))
def test_a_hold_covers_a_long_answer_and_the_dearest_seen(seen, prompt_bytes, limit):
    costs = CallCosts(PRICE)
    for usd in seen:
        costs.note(usd)
    long_call = PRICE.cost(Usage(prompt_bytes, min(LONG_ANSWER_TOKENS, limit or math.inf)))
    assert costs.hold(prompt_bytes, limit) >= max([long_call, costs.unanswered(prompt_bytes, limit), *seen])


@settings(max_examples=60)
@given(
    st.integers(0, 2**32), st.sampled_from([0.01, 0.5, 5, 25]), st.integers(1, 4), st.sampled_from([0, 0.05, 0.5, 1])
)
def test_jobs_in_any_order_end_at_the_cap(seed, cap, job_count, share_long):
    bill, refused = asyncio.run(spend(random.Random(seed), cap, job_count, share_long))
    assert sum(bill) <= max(cap * (1 + LEEWAY), cap + max(bill)) + 1e-9
    assert sum(bill) >= cap - 1e-9 if refused else len(bill) == 96 * job_count


async def spend(chance, cap, job_count, share_long):
    """Each job has 32 callers. Calls, statements and their replies all take a random number of turns."""
    bill, settled, blocks = [], {}, {}

    async def a_while(most):
        for _ in range(chance.randrange(most)):
            await asyncio.sleep(0)

    async def call(allowance, costs):
        for _ in range(3):
            if await allowance.reserve(hold := Hold(costs, 0, None, continues=chance.random() < 0.5)):
                bill.append(usd := PRICE.cost(Usage(0, LONG_ANSWER_TOKENS if chance.random() < share_long else 100)))
                await a_while(6)
                allowance.settle(hold, usd, is_assumed=False)

    async def job():
        allowance, costs = Allowance(32, 0), CallCosts(PRICE)
        calls, is_done = asyncio.gather(*(call(allowance, costs) for _ in range(32))), False
        while not is_done:
            is_done, statement = calls.done(), allowance.statement()
            await a_while(4)
            settled[allowance] = statement.spent
            others = [block for holder, block in blocks.items() if holder is not allowance]
            granted = grant(cap, sum(settled.values()), statement.claim, others)
            blocks[allowance] = Block(granted.reserved, statement.claim.wanted)
            await a_while(4)
            allowance.accept(granted, math.inf)
            await asyncio.sleep(0)
        return allowance.has_refused

    refusals = await asyncio.wait_for(asyncio.gather(*(job() for _ in range(job_count))), 30)
    return bill, any(refusals)
