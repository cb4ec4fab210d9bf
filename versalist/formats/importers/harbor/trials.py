"""A Harbor trial, as an attempt."""

import re
from pathlib import Path

from versalist.formats.importers.activity import Activity, elapsed_ms
from versalist.formats.importers.attempts import Attempt
from versalist.formats.importers.harbor.schema import Agent, Failure, GroupStats, Model, Stage, Trial, VerifierResult
from versalist.formats.importers.imported import ImportedCase
from versalist.formats.importers.shapes import finite
from versalist.records import NO_USAGE, Category, Cause, Usage, Verdict

# Matched against the exception's class name, never its message.
_FAULTS: list[tuple[str, Category | Cause]] = [
    ("AgentTimeoutError", Category.TIMEOUT),
    ("(ContextWindow|ContextLength|OutputLength|OutputToken)ExceededError", Category.OUTPUT_LIMIT),
    ("NonZeroAgentExitCodeError", Category.RUNTIME_ERROR),
    ("AgentSafetyRefusalError|ContentPolicyViolationError", Cause.POLICY_DENIED),
    (
        ".*(Api|API|Authentication|RateLimit|Connection|ModelNotFound|BadRequest|InternalServer|ServiceUnavailable).*",
        Cause.PROVIDER_ERROR,
    ),
    # The rest of litellm's errors.
    (
        "(NotFound|PermissionDenied|UnprocessableEntity|BadGateway|BudgetExceeded|UnsupportedParams|InvalidRequest"
        "|RejectedRequest|ImageFetch|MidStreamFallback|OpenAI)Error",
        Cause.PROVIDER_ERROR,
    ),
    ("Timeout|(Verifier|AgentSetup|EnvironmentStart)TimeoutError", Cause.TIMEOUT),
    ("RewardFile.*|VerifierOutputParseError", Cause.INVALID_OUTPUT),
    ("CancelledError|AddTestsDirError|(Sandbox|GKE|SSH).*", Cause.UNKNOWN),
]


def attempt_of(trial: Trial, activity: Activity) -> Attempt:
    stages = [trial, *trial.step_results]
    timings = [stage.agent_execution for stage in stages if stage.agent_execution]
    spent = [ms for timing in timings if (ms := elapsed_ms(timing.started_at, timing.finished_at)) is not None]
    rewards = trial.verifier_result.rewards if trial.reward_valid else {}
    attempt = Attempt(
        # The result does not hold the instruction, and agents each reword it in their trajectories.
        ImportedCase(trial.task_name, f"Harbor task {trial.task_name}"),
        order=(0, trial.trial_name),
        scores={name: Verdict(reward) for name, reward in rewards.items() if reward is not None},
        output=activity.last_answer,
        duration_ms=sum(spent) if spent else None,
        activity=activity,
    )
    for stage in reversed(stages):
        if failure := stage.exception_info:
            attempt.fault = _fault(failure, stage)
            attempt.error = f"{failure.exception_type}: {failure.exception_message}".removesuffix(": ")
    if trial.is_void:
        attempt.scores, attempt.fault = {}, attempt.fault if isinstance(attempt.fault, Cause) else Cause.UNKNOWN
    elif attempt.fault == Cause.PROVIDER_ERROR and not any(verdict.score for verdict in attempt.scores.values()):
        # The verifier runs even when the model never answered. Its zero then says nothing of the agent.
        attempt.scores = {}
    results = [trial.agent_result] if trial.agent_result else [step.agent_result for step in trial.step_results]
    used = (
        Usage(each.n_input_tokens, each.n_output_tokens, each.n_cache_tokens, cost_usd=each.cost_usd)
        for each in results
        if each
    )
    activity.reconcile_usage(sum(used, NO_USAGE), trial.started_at, attempt.duration_ms, model_id(trial))
    return attempt


def model_id(trial: Trial) -> str:
    model = trial.agent_info.model_info
    return "/".join(filter(None, (model.provider, model.name)))


def trajectory_files(trial: Trial, folder: Path) -> list[Path]:
    # Look up step names among the existing folders, so that a name cannot point outside them.
    present = {path.name: path for path in folder.glob("steps/*")}
    steps = [present[step.step_name] for step in trial.step_results if step.step_name in present]
    return [path for stage in (folder, *steps) if (path := stage / "agent" / "trajectory.json").is_file()]


def listed_trials(group: str, stats: GroupStats) -> dict[str, Trial]:
    """Rebuilds trials from a job's statistics, for use when their own files are missing."""
    agent, *rest = group.split("__")
    dataset = rest.pop() if rest else None
    info = Agent(name=agent, model_info=Model(name="__".join(rest)))
    rewards: dict[str, dict[str, float | None]] = {}
    for reward, by_value in stats.reward_stats.items():
        for value, names in by_value.items():
            for name in names:
                rewards.setdefault(name, {})[reward] = finite(value)
    failures = {name: Failure(exception_type=kind) for kind, names in stats.exception_stats.items() for name in names}
    return {
        name: Trial.model_validate(
            {
                "task_name": task_stem(name),
                "trial_name": name,
                "source": dataset,
                "agent_info": info,
                "verifier_result": VerifierResult(rewards=rewards.get(name, {})),
                "exception_info": failures.get(name),
            }
        )
        for name in (*rewards, *failures)
    }


def task_stem(trial_name: str) -> str:
    """A trial's name is the first 32 characters of its task's name, `__` and a random suffix."""
    return trial_name.rsplit("__", 1)[0]


def _fault(failure: Failure, stage: Stage) -> Category | Cause:
    for pattern, fault in _FAULTS:
        if re.fullmatch(pattern, failure.exception_type[:100]):
            return fault
    return Category.RUNTIME_ERROR if stage.agent_execution and not stage.verifier else Cause.UNKNOWN
