from versalist.records import TrialRecord


class ScoringProgress:
    """The trials that wait for a judge or the sandbox, until the job's next write holds them.

    A trial that ends before that write is never written twice.
    """

    def __init__(self) -> None:
        self._unwritten: dict[tuple[int, int], TrialRecord] = {}

    def note(self, trial: TrialRecord) -> None:
        self._unwritten[trial.position, trial.number] = trial

    def forget(self, trial: TrialRecord) -> None:
        self._unwritten.pop((trial.position, trial.number), None)

    def take(self) -> list[TrialRecord]:
        trials, self._unwritten = self._unwritten, {}
        return list(trials.values())
