"""A comparison's trials, sorted by measure, side and case."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from governance.deciding.policy.rounds import RecordedRound, Trial
from governance.deciding.policy.rules import Rules
from versalist.stats.repeats import Change, Values, change_of

BASELINE, CANDIDATE = 0, 1


def points(share: float) -> float:
    """Rounding removes float error, so that a value exactly on a limit passes."""
    return round(100 * share, 9) + 0.0


class Measure:
    def __init__(self, cases: int) -> None:
        self.sides: tuple[list[Values], list[Values]] = ([()] * cases, [()] * cases)

    def change(self) -> Change | None:
        return change_of(*self.sides)


class Record:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.scores, self.costs, self.latencies = Measure(rules.cases), Measure(rules.cases), Measure(rules.cases)
        # Turned so that higher is better.
        self.dimensions: dict[str, Measure] = defaultdict(lambda: Measure(rules.cases))
        # Scores of trials that stay out of every mean, and only say whether their case was lost.
        self.confirming: tuple[dict[int, Values], dict[int, Values]] = ({}, {})
        # Void trials that count towards the score: how many retries mended on each side, and those still to mend.
        self.mended = [0, 0]
        self.owed: tuple[Counter[int], Counter[int]] = (Counter(), Counter())
        # Trials of each case that were spent on confirming, void ones too.
        self.confirming_spent: tuple[Counter[int], Counter[int]] = (Counter(), Counter())
        self.failed_critical: set[int] = set()
        self.spent = 0
        self.rounds = 0
        self.retries_in_a_row = 0

    def add(self, recorded: RecordedRound) -> None:
        self.rounds += recorded.purpose == "score"
        if recorded.purpose != "confirm":
            self.retries_in_a_row = self.retries_in_a_row + 1 if recorded.purpose == "retry" else 0
        for side, cases in enumerate((recorded.baseline, recorded.candidate)):
            self.spent += sum(map(len, cases.values()))
            if recorded.purpose == "confirm":
                self._add_confirming(side, cases)
            else:
                self._add_scoring(side, cases, is_retry=recorded.purpose == "retry")
        for case in self.rules.critical.intersection(recorded.candidate):
            if any(trial.score is not None and not trial.passed for trial in recorded.candidate[case]):
                self.failed_critical.add(case)

    def _add_confirming(self, side: int, cases: Mapping[int, Sequence[Trial]]) -> None:
        for case, trials in cases.items():
            scores = tuple(trial.score for trial in trials if trial.score is not None)
            self.confirming[side][case] = self.confirming[side].get(case, ()) + scores
            self.confirming_spent[side][case] += len(trials)

    def _add_scoring(self, side: int, cases: Mapping[int, Sequence[Trial]], *, is_retry: bool) -> None:
        scores, costs, latencies = self.scores.sides[side], self.costs.sides[side], self.latencies.sides[side]
        owed, lower_is_better = self.owed[side], self.rules.lower_is_better
        for case, trials in cases.items():
            for trial in trials:
                if trial.score is None:
                    if not is_retry:
                        owed[case] += 1
                    continue
                if is_retry:
                    owed[case] -= 1
                    self.mended[side] += 1
                scores[case] += (trial.score,)
                if trial.cost is not None:
                    costs[case] += (trial.cost,)
                if trial.latency_ms is not None:
                    latencies[case] += (trial.latency_ms,)
                if trial.dimensions:
                    for name, share in trial.dimensions.items():
                        self.dimensions[name].sides[side][case] += (1 - share if name in lower_is_better else share,)

    def all_scores(self, case: int) -> tuple[Values, Values]:
        return (
            self.scores.sides[BASELINE][case] + self.confirming[BASELINE].get(case, ()),
            self.scores.sides[CANDIDATE][case] + self.confirming[CANDIDATE].get(case, ()),
        )

    def confirming_varied(self) -> bool:
        return any(len(set(self.all_scores(case)[side])) > 1 for side in (0, 1) for case in self.confirming[side])

    @property
    def scored_trials(self) -> int:
        """How many each case should have by now, on each side."""
        return self.rules.trials + self.rounds - 1

    @property
    def trials_left(self) -> int:
        return self.rules.budget.trials - self.spent
