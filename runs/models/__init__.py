from runs.models.counts import COUNTED_BY, RunCount
from runs.models.results import HeldAnswer, Step, StepStatus, Trial
from runs.models.run import ACTIVE, RANKED, Origin, Run, RunStatus, Scope
from runs.models.submissions import Submission
from runs.models.traces import TraceEvent
from runs.models.usage import DailySpend, ProviderSlotGrant, SandboxUsage

__all__ = [
    "ACTIVE",
    "COUNTED_BY",
    "RANKED",
    "DailySpend",
    "HeldAnswer",
    "Origin",
    "ProviderSlotGrant",
    "Run",
    "RunCount",
    "RunStatus",
    "SandboxUsage",
    "Scope",
    "Step",
    "StepStatus",
    "Submission",
    "TraceEvent",
    "Trial",
]
