"""An earlier run's answer, for a new run to score."""

from runs.engine.program_events import without_test_runs
from versalist.records import TrialRecord, TrialStatus


def unscored_copy(old: TrialRecord, position: int) -> TrialRecord:
    """What the agent did, without anything that scoring added."""
    trajectory = without_test_runs(old.trajectory)
    return TrialRecord(
        position,
        old.number,
        TrialStatus.VOID,
        output=old.output or "",
        cut_off=old.cut_off,
        duration_ms=old.duration_ms,
        model_ms=old.model_ms,
        usage=old.usage,
        trajectory=trajectory,
        command_count=sum(event["type"] == "command" for event in trajectory),
    )
