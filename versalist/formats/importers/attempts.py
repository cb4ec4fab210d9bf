"""One attempt at one case as another tool recorded it, and its conversion to a TrialRecord."""

from dataclasses import dataclass, field

from versalist.formats.importers.activity import Activity
from versalist.formats.importers.imported import MAX_COMMANDS, ImportedCase
from versalist.formats.importers.shapes import measure
from versalist.formats.importers.texts import clipped, without_credentials
from versalist.records import Category, Cause, TrialRecord, TrialStatus, Verdict, void_trial

PASSED = "passed"
_LIMITS = (Category.TIMEOUT, Category.OUTPUT_LIMIT)


@dataclass(slots=True)
class Attempt:
    case: ImportedCase
    # The sort key among the attempts at one case.
    order: tuple[int, str] = (0, "")
    # Keyed by the tool's own score names, and on its own scales.
    scores: dict[str, Verdict] = field(default_factory=dict)
    # The tool's own verdict, where it gives one. Otherwise full marks pass.
    passed: bool | None = None
    # A Category is the agent's fault: with no score, the trial gets zero. A Cause makes an unscored trial void.
    fault: Category | Cause | None = None
    error: str | None = None
    output: str | None = None
    duration_ms: float | None = None
    activity: Activity = field(default_factory=Activity)
    void_fields: list[str] = field(default_factory=list)
    # For a tool that counts more commands than it lists.
    command_count: int | None = None
    model_ms: float | None = None
    sandbox_ms: float | None = None

    def set_passed(self, passed: bool, reason: str = "") -> None:
        """For a tool whose only score is pass or fail."""
        self.passed = passed
        self.scores[PASSED] = Verdict(float(passed), reason)

    def as_trial(self, position: int, number: int, score: float | None, max_score: float) -> TrialRecord:
        error = without_credentials(self.error) if self.error else None
        category = self.fault if isinstance(self.fault, Category) else None
        if score is None and category is None:
            cause = self.fault if isinstance(self.fault, Cause) else Cause.UNKNOWN
            missing = self.void_fields or ["score"]
            trial = void_trial(position, number, cause=cause, missing=missing, error=error or "No score was recorded.")
        else:
            trial = TrialRecord(position, number, TrialStatus.PASSED, score or 0.0, error=error)
            if not (score == max_score if self.passed is None else self.passed):
                trial.status = TrialStatus.EXCEEDED if category in _LIMITS else TrialStatus.FAILED
                trial.category = category or Category.RUBRIC_SHORTFALL
        trial.output = None if self.output is None else clipped(self.output)
        trial.duration_ms, trial.usage = measure(self.duration_ms), self.activity.agent_usage
        trial.trajectory, trial.events = self.activity.trajectory, self.activity.events
        trial.model_ms, trial.sandbox_ms = self.model_ms, self.sandbox_ms
        stated, listed = self.command_count or 0, sum(entry["type"] == "command" for entry in trial.trajectory)
        trial.command_count = stated if 0 < stated <= MAX_COMMANDS else listed
        return trial
