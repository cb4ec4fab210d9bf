"""A job's block of money. Each call takes a hold on it before it is sent, and settles when it ends."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from statistics import fmean

from versalist.providers.budget import Claim, Grant, trials_at_once
from versalist.providers.call_costs import CallCosts

# A block is asked for this many times as large as is needed, so that it lasts until the next one.
HEADROOM = 2


@dataclass(eq=False, slots=True)
class Hold:
    costs: CallCosts
    prompt_bytes: int
    token_limit: int | None
    # Whether its trial has made a call already. Such calls go first, or answers would be bought and not judged.
    continues: bool
    _usd: float | None = None
    answer: asyncio.Future[bool] = field(default_factory=asyncio.Future)

    @property
    def usd(self) -> float:
        if self._usd is None:
            self._usd = self.costs.hold(self.prompt_bytes, self.token_limit)
        return max(self._usd, self.costs.least_hold)

    @property
    def unanswered_usd(self) -> float:
        return self.costs.unanswered(self.prompt_bytes, self.token_limit)


@dataclass(frozen=True, slots=True)
class Statement:
    """A job's spending since it began, and its claim on more."""

    spent: float
    # The part of `spent` that no provider's token counts back up.
    assumed: float
    claim: Claim
    # What it may have spent on top of that, if it dies before its next statement.
    at_risk: float


class Allowance:
    """For one event loop. Its owner sends each `statement` to the ledger, and passes the reply to `accept`."""

    def __init__(self, width: int, first_hold: float) -> None:
        self.spent = self.assumed = 0.0
        self.has_refused = False
        # Set when calls wait for a new block.
        self.needs_grant = asyncio.Event()
        self._width, self._first_hold = width, first_hold
        self._under_way: set[Hold] = set()
        self._waiting: list[Hold] = []
        self._stated = Statement(0, 0, Claim(0, 0, 0), 0)
        self._grant: Grant | None = None
        # Limits on `spent`: with the holds under way it stays within the first, and at the second the cap is reached.
        self._ceiling = self._cap_at = self._until = 0.0
        self._open_trials = self._ended_trials = 0
        self._trial_may_open = asyncio.Event()

    @contextlib.asynccontextmanager
    async def trial(self) -> AsyncIterator[None]:
        """Waits until the money would last for one more trial. It does not wait once the cap is reached."""
        while not self._is_exhausted and self._open_trials >= self._most_trials:
            self._trial_may_open.clear()
            await self._trial_may_open.wait()
        self._open_trials += 1
        try:
            yield
        finally:
            self._open_trials -= 1
            self._ended_trials += 1
            self._trial_may_open.set()

    async def reserve(self, hold: Hold) -> bool:
        """Waits for money that other calls hold. Returns False if the cap is reached, and otherwise `settle` is due."""
        self._waiting.insert(
            sum(each.continues for each in self._waiting) if hold.continues else len(self._waiting), hold
        )
        self._admit()
        self._ask_if_stuck()
        try:
            return await asyncio.shield(hold.answer)
        except asyncio.CancelledError:
            self._waiting = [each for each in self._waiting if each is not hold]
            self._under_way.discard(hold)
            raise

    def settle(self, hold: Hold, usd: float, *, is_assumed: bool) -> None:
        self._under_way.remove(hold)
        self.spent += usd
        self.assumed += usd * is_assumed
        if usd:
            hold.costs.note(usd)
        self._admit()
        self._ask_if_stuck()

    def statement(self) -> Statement:
        """Until the reply comes, calls start only in the place of those that end: the new block may be smaller."""
        self.needs_grant.clear()
        calls, lately = [*self._under_way, *self._waiting], self.spent - self._stated.spent
        under_way, next_call = self._held, self._waiting[0].usd if self._waiting else 0
        needed = sum(hold.usd for hold in calls) + lately if calls else 0
        most_calls = min(HEADROOM * len(calls), self._width)
        at_risk = most_calls * fmean(hold.unanswered_usd for hold in calls) + lately if calls else 0
        self._ceiling = min(self._ceiling, self.spent + under_way)
        self._stated = Statement(self.spent, self.assumed, Claim(under_way, next_call, HEADROOM * needed), at_risk)
        return self._stated

    def accept(self, grant: Grant, until: float) -> None:
        """`until` is on the monotonic clock. The ledger keeps the block at least that long."""
        self._grant, self._until = grant, until
        self._ceiling, self._cap_at = self._stated.spent + grant.usable, self._stated.spent + grant.left
        self._admit()
        self._trial_may_open.set()
        if self._is_ample:
            self._ask_if_stuck()

    def may_go_on(self) -> bool:
        self.has_refused |= self._is_exhausted
        return not self._is_exhausted

    @property
    def _held(self) -> float:
        return sum(hold.usd for hold in self._under_way)

    @property
    def _is_exhausted(self) -> bool:
        return self._grant is not None and self.spent >= self._cap_at

    @property
    def _is_ample(self) -> bool:
        return self._grant is not None and self._grant.usable >= self._stated.claim.wanted

    @property
    def _most_trials(self) -> int:
        if self._grant is None:
            return 0
        share = self._grant.share - (self.spent - self._stated.spent)
        return trials_at_once(self._width, max(0.0, share), self._first_hold, self.spent, self._ended_trials)

    def _admit(self) -> None:
        if not self._waiting:
            return
        held = self._held
        while self._waiting:
            hold = self._waiting[0]
            if self.may_go_on():
                held += hold.usd
                if self.spent + held > self._ceiling or time.monotonic() > self._until:
                    return
                self._under_way.add(hold)
            self._waiting.pop(0).answer.set_result(hold in self._under_way)

    def _ask_if_stuck(self) -> None:
        """Where money is short and calls are under way, a new block would be no larger."""
        if self._waiting and (self._is_ample or not self._under_way):
            self.needs_grant.set()
