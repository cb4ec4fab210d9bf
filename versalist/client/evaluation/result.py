"""What `evaluate` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from versalist.client.evaluation import summary
from versalist.client.evaluation.totals import Totals
from versalist.critical import critical_misses
from versalist.stats.arithmetic import exact
from versalist.utils.text import counted

Row = dict[str, Any]
_CASES_IN_AN_ASSERTION = 100


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(Totals):
    """Printed, or shown in a notebook, it is a summary that names the failing cases."""

    _critical_cases: dict[str, int] | None
    _exact_score: Fraction | None
    # The trials of some of the worst cases, and of all cases.
    _worst_rows: list[Row]
    _all_rows: Callable[[], Iterable[Row]]

    def rows(self) -> list[Row]:
        """One flat dictionary for each trial, in the cases' order, as `pandas.DataFrame` takes them."""
        return list(self._all_rows())

    def require(self, minimum: float = 100) -> Self:
        """Raises an AssertionError that names the failing cases, as `challenge run --min-score` would exit non-zero.

        That is when the score is below `minimum` percent, a trial was not scored, or a critical case failed.
        """
        __tracebackhide__ = True
        if not 0 <= minimum <= 100:
            raise ValueError(f"Give a percentage from 0 to 100, not {minimum}.")
        if self._exact_score is None:
            miss = f"There is no score to hold against {minimum:g}%"
        elif self._exact_score < exact(float(minimum)):
            miss = f"The score is below {minimum:g}%"
        elif self.unscored_trial_count:
            miss = f"{counted(self.unscored_trial_count, 'trial')} could not be scored"
        elif not (miss := critical_misses(self._critical_cases) or ""):
            return self
        raise AssertionError(f"{miss}.\n{summary.as_text(self, self.rows(), _CASES_IN_AN_ASSERTION)}")

    def __repr__(self) -> str:
        return summary.as_text(self, self._worst_rows)

    def _repr_html_(self) -> str:
        return summary.as_html(self, self._worst_rows)
