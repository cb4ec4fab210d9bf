"""The scorer that takes the runner's word."""

from dataclasses import replace
from typing import Literal

from versalist.records import Cause, Verdict
from versalist.scoring.base import ConductScorer
from versalist.scoring.protocol import Attempt, Case, NotScored, Services
from versalist.scoring.scales import Scale
from versalist.utils.text import figure, quoted


class Reported(ConductScorer):
    kind: Literal["reported"]

    def target(self, case: Case) -> None:
        """Any case will do."""

    async def assess(self, case: Case, attempt: Attempt, scale: Scale, services: Services) -> Verdict:
        verdict = attempt.reported.get(scale.dimension_id)
        name = quoted(scale.dimension_id)
        if verdict is None:
            raise NotScored(Cause.UNKNOWN, "reported_score", f"The runner sent no score for {name} in `scores`.")
        # The protocol refuses such a score, but the dimension's maximum may have been lowered since.
        if not 0 <= verdict.score <= scale.max_score:
            problem = f"The runner's score for {name} is outside 0 to {figure(scale.max_score)}."
            raise NotScored(Cause.INVALID_OUTPUT, "reported_score", problem)
        if verdict.reason or scale.passes(verdict.score) != self.negate:
            return verdict
        return replace(verdict, reason=f"The runner reported {figure(verdict.score)}, and gave no reason.")
