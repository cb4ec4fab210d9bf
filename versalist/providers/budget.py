"""Divides what is left under a spending cap among jobs. It is pure arithmetic, in US dollars.

A job reserves a block of money, and starts calls only while their holds fit in it. A hold is far above a call's usual
cost, so the blocks bound what the calls under way can add to the spending.
"""

from collections.abc import Sequence
from dataclasses import dataclass

# Blocks may reach this far past the cap, so that a run stays parallel until it gets there. No call starts beyond the
# cap. It is half of the 10% that we promise, and the other half is for calls that cost more than their holds.
LEEWAY = 0.05


@dataclass(frozen=True, slots=True)
class Claim:
    """What a job asks for."""

    # The holds of its calls under way, which cannot be taken back.
    under_way: float
    # The hold of the call that would start next, or 0.
    next_call: float
    wanted: float


@dataclass(frozen=True, slots=True)
class Block:
    """Another job's reservation."""

    reserved: float
    wanted: float


@dataclass(frozen=True, slots=True)
class Grant:
    # The job may start calls while their holds, and what it spends from now on, fit in this.
    usable: float
    # What the other jobs must leave alone.
    reserved: float
    # Under the cap, for all jobs, and for this one if they shared it evenly.
    left: float
    share: float


def grant(cap: float, spent: float, claim: Claim, others: Sequence[Block]) -> Grant:
    left = max(0.0, cap - spent)
    if not left:
        return Grant(0, claim.under_way, 0, 0)
    room, jobs = left + cap * LEEWAY, 1 + sum(other.wanted > 0 for other in others)
    taken = sum(other.reserved for other in others)
    fair = max(room / jobs, room - sum(other.wanted for other in others), claim.next_call)
    usable = max(0.0, min(claim.wanted, fair, room - taken))
    # With nothing under way anywhere, one call may start whatever its hold. It passes the cap by less than its cost.
    if not (taken or claim.under_way):
        usable = max(usable, claim.next_call)
    # A block too small for the next call would only keep the other jobs from theirs.
    if usable < claim.next_call:
        usable = 0
    return Grant(usable, max(usable, claim.under_way), left, left / jobs)


def trials_at_once(width: int, share: float, first_hold: float, spent: float, ended: int) -> int:
    """How many of a job's trials to have open, so that the money lasts for the judges of each answer that is bought.

    `first_hold` is of one trial that nothing is known about. `spent` is the job's, over `ended` trials.
    """
    if not ended:
        return width if width * first_hold <= share else 1
    return width if width * spent <= share * ended else max(1, int(share * ended / spent))
