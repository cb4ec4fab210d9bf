"""What all scorers share: picking the part of the answer to score, and `negate`."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

from pydantic import Field

from versalist.errors import Invalid
from versalist.records import Category, Cause, Verdict
from versalist.scoring.patterns import Pattern, compile_pattern, search
from versalist.scoring.picking import fields_in, pick_field
from versalist.scoring.protocol import Attempt, Case, NotScored, Services
from versalist.scoring.scales import Scale
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import Strict

T = TypeVar("T")
# Up to this length, scoring on the event loop is quicker than handing the work to a thread.
_SHORT_ANSWER = 10_000


class Need(IntEnum):
    """In the order of scoring: a crash in the sandbox decides the whole trial, and a model costs money."""

    SANDBOX = 0
    NOTHING = 1
    MODEL = 2


class NothingPicked(Exception):
    pass


class BaseScorer(Strict):
    # Raise it whenever the same answer could get another verdict than before. Runs record it.
    revision: ClassVar[int] = 1
    needs: ClassVar[Need] = Need.NOTHING
    miss_category: ClassVar[Category] = Category.RUBRIC_SHORTFALL

    kind: str
    # Both apply to the answer and the expected value alike.
    field: str | None = Field(default=None, min_length=1, max_length=200)
    extract: Pattern | None = None
    negate: bool = Field(default=False, exclude_if=lambda negate: not negate)

    @abstractmethod
    def target(self, case: Case) -> Any:
        """What an answer is compared with. Raises Invalid if the case could never be scored."""

    @abstractmethod
    async def measure(self, case: Case, answer: str, scale: Scale, services: Services) -> Verdict:
        """The verdict on the picked part of the answer, before `negate`."""

    async def score(self, case: Case, attempt: Attempt, scale: Scale, services: Services) -> Verdict:
        """Raises NotScored, or ProgramFailed."""
        answer = attempt.answer
        try:
            if self.field or self.extract:
                answer = await computed(partial(self._pick, answer), answer, bool(self.extract), services)
            verdict = await self.measure(case, answer, scale, services)
        except NothingPicked as miss:
            return Verdict(scale.worst, str(miss))
        except TimeoutError as too_slow:
            raise NotScored(Cause.TIMEOUT, "scorer_verdict", str(too_slow)) from None
        except Invalid as problem:
            raise NotScored(Cause.UNKNOWN, "scorer_verdict", f"This case cannot be scored: {problem.message}") from None
        if self.negate:
            verdict = Verdict(scale.opposite(verdict.score), verdict.reason)
        if not verdict.reason and (self.negate or scale.lower_is_better) and verdict.score != scale.best:
            return Verdict(verdict.score, self.unwanted(case))
        return verdict

    def unwanted(self, case: Case) -> str:
        """The reason for a miss where a match is what loses the points."""
        return "The answer matches, and should not."

    async def choice_made(self, case: Case, answer: str, services: Services) -> tuple[str, str | None] | None:
        """For a confusion table: the right option, and the one that the answer settles on."""
        return None

    def judges(self, case: Case) -> list[str]:
        """The model of each call to a judge that scoring this case takes."""
        return []

    def parts(self, case: Case) -> list["BaseScorer"]:
        """The other scorers that this one hands the case to."""
        return []

    def labels_in(self, cases: Iterable[Case]) -> list[str]:
        """What this scorer must know of the other cases, to score one."""
        return []

    def with_labels(self, labels: list[str]) -> Self:
        return self

    def accepted(self, case: Case) -> list[str]:
        """The expected values, of which any counts."""
        listed = case.expected if isinstance(case.expected, list) else [case.expected]
        return [self.pick_expected(each) for each in listed or [None]]

    def pick_expected(self, expected: Any) -> str:
        """Takes the expected value whole if it has no fields, or if `extract` does not match it."""
        picked = "" if expected is None else as_text(expected)
        if self.field and (fields := fields_in(picked)):
            try:
                picked = self._as_text(pick_field(fields, self.field))
            except KeyError:
                raise Invalid(f"the expected value has no field {quoted(self.field)}.") from None
        try:
            picked = self._extracted(picked) or picked
        except TimeoutError:
            raise Invalid("the extract pattern takes too long on the expected value.") from None
        if not picked.strip():
            raise Invalid("the expected value is empty.")
        return picked

    def _pick(self, answer: str) -> str:
        if self.field:
            try:
                answer = self._as_text(pick_field(fields_in(answer), self.field))
            except KeyError:
                raise NothingPicked(f"The answer has no field {quoted(self.field)}.") from None
        extracted = self._extracted(answer)
        if extracted is None:
            raise NothingPicked(f"Nothing in the answer matches {quoted(self.extract or '')}.")
        return extracted

    def _as_text(self, value: Any) -> str:
        return as_text(value)

    def _extracted(self, text: str) -> str | None:
        if not self.extract:
            return text
        match = search(compile_pattern(self.extract), text)
        return next((group for group in match.groups() if group is not None), match[0]) if match else None


class Rule(BaseScorer):
    """A scorer that needs no model, and gives full marks or none."""

    # Whether it can be slow even on a short answer.
    may_be_slow: ClassVar[bool] = False

    @abstractmethod
    def shortfall(self, answer: str, target: Any) -> str | None:
        """Why the answer is wrong, or None if it earns the marks."""

    async def measure(self, case: Case, answer: str, scale: Scale, services: Services) -> Verdict:
        may_be_slow = self.may_be_slow or bool(self.extract)
        shortfall = await computed(lambda: self.shortfall(answer, self.target(case)), answer, may_be_slow, services)
        return Verdict(0.0, shortfall) if shortfall else Verdict(scale.max_score)


async def computed(work: Callable[[], T], answer: str, may_be_slow: bool, services: Services) -> T:
    return await services.compute(work) if may_be_slow or len(answer) > _SHORT_ANSWER else work()
