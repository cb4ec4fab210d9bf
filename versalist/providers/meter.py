"""Prices one model's calls, and counts them against a job's allowance."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from versalist.providers.allowance import Allowance, Hold
from versalist.providers.call_costs import CallCosts
from versalist.providers.calls import CAP_REACHED, CallFailed, Prompt, Reply
from versalist.records import Usage


@dataclass(slots=True)
class Charge:
    """What one call costs, as far as is known at each moment. So a call that is dropped midway counts too."""

    prompt: Prompt
    costs: CallCosts | None
    # Why it may not be sent.
    refusal: str | None = None
    _is_sent: bool = False
    _cost: tuple[float, bool] | None = None

    def sent(self) -> None:
        self._is_sent = True

    def ended(self, outcome: Reply | CallFailed) -> tuple[Usage, float | None]:
        """Returns the usage with its cost, and the cost that is assumed where the usage does not give one."""
        if self.costs is None:
            return outcome.usage, None
        if (usd := self.costs.price.cost(outcome.usage)) is not None:
            self._cost = usd, False
            return replace(outcome.usage, cost_usd=usd), None
        if isinstance(outcome, Reply):
            self._cost = self.costs.unreported(self.prompt, outcome), True
        else:
            self._is_sent = outcome.may_be_billed
        return outcome.usage, self.cost[0] or None

    @property
    def cost(self) -> tuple[float, bool]:
        """In dollars, and whether that is assumed."""
        if self._cost is None and self._is_sent and self.costs:
            return self.costs.unanswered(self.prompt.byte_count, self.prompt.max_output_tokens), True
        return self._cost or (0, False)


@dataclass(frozen=True, slots=True)
class Meter:
    # None for a model with no known price.
    costs: CallCosts | None = None
    allowance: Allowance | None = None

    @asynccontextmanager
    async def charge(self, prompt: Prompt, *, continues: bool) -> AsyncIterator[Charge]:
        charge = Charge(prompt, self.costs)
        hold = None
        if self.allowance and self.costs and not self.costs.price.is_free:
            hold = Hold(self.costs, prompt.byte_count, prompt.max_output_tokens, continues)
            is_allowed = await self.allowance.reserve(hold)
        else:
            # A call that costs nothing starts no trial whose other calls would be refused.
            is_allowed = continues or self.allowance is None or self.allowance.may_go_on()
        if not is_allowed:
            charge.refusal = CAP_REACHED
        try:
            yield charge
        finally:
            if self.allowance and hold and is_allowed:
                usd, is_assumed = charge.cost
                self.allowance.settle(hold, usd, is_assumed=is_assumed)
