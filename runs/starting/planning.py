"""Works out what a hosted run would do and cost, before anything is stored."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from pydantic import Field

from accounts.actors import Actor
from accounts.models import Workspace
from catalog.access import POLICY_BLOCKED, access, require_runnable, require_unarchived, skill_version
from catalog.challenges.versions import setup_of
from catalog.environments import version_for
from catalog.models import Challenge, ChallengeVersion, EnvironmentVersion, Skill, SkillVersion
from catalog.providers.endpoints import HostedModel, pick_model, usable_models
from catalog.providers.trust import may_carry_private_cases
from runs.estimates import Calls, judge_calls, likely_calls, likely_cost
from runs.models import Scope
from runs.models.snapshot import CallSettings, PinnedModel, Snapshot
from runs.revisions import current_revisions
from runs.starting.sandbox_policy import sandbox_seconds
from versalist import limits
from versalist.challenges import ExecutionMode
from versalist.errors import Forbidden, Invalid, Refusal
from versalist.run_source import RunSource
from versalist.utils.text import quoted
from versalist.utils.validation import OutputsChoice, Visibility


class RunRequest(CallSettings, RunSource):
    challenge_id: UUID
    skill_bundle_id: UUID | None = Field(default=None, description="Required, except for a baseline")
    skill_bundle_version_id: UUID | None = None
    environment_version_id: UUID | None = Field(default=None, description="Default: the challenge's binding")
    execution_mode: ExecutionMode | None = Field(
        default=None, description="It follows from the challenge, and must agree"
    )
    model_id: str | None = Field(default=None, max_length=300, description="Default: the first of your models")
    comparison_role: Literal["baseline", "candidate"] | None = Field(
        default=None, description="A baseline sends no skill"
    )
    trials: int = Field(default=1, ge=1, le=limits.TRIALS)
    visibility: Visibility = "workspace"
    outputs_visibility: OutputsChoice = None


@dataclass(frozen=True, slots=True)
class Plan:
    version: ChallengeVersion
    skill_version: SkillVersion | None
    environment: EnvironmentVersion | None
    model_id: str
    trials: int
    snapshot: Snapshot

    @property
    def scope(self) -> Scope:
        return Scope.PUBLIC_ONLY if self.snapshot.scope_reason else Scope.FULL_SUITE

    @property
    def case_count(self) -> int:
        return self.version.public_case_count if self.snapshot.scope_reason else self.version.case_count

    @property
    def call_count(self) -> int:
        return round(self.case_count * self.trials * sum(each.times for each in self._likely_calls))

    @property
    def unpriced_models(self) -> list[str]:
        """The daily cap cannot count their calls."""
        return sorted(name for name, pinned in self.snapshot.models.items() if pinned.price is None)

    @property
    def is_fully_priced(self) -> bool:
        return not self.unpriced_models

    @property
    def estimated_cost(self) -> float | None:
        """Of the models that have a price, or None when none has."""
        cost = likely_cost(self._likely_calls, self.snapshot)
        return cost and cost * self.case_count * self.trials

    @property
    def _likely_calls(self) -> list[Calls]:
        return likely_calls(self.version, self.skill_version, self.model_id, self.snapshot)


def judge_ids(version: ChallengeVersion) -> list[str]:
    return list(judge_calls(version))


def deciding_model_ids(version: ChallengeVersion) -> list[str]:
    """The models besides the agent's that its score rests on: the judges, and the played user."""
    user = setup_of(version).user
    return [*judge_ids(version), *([user.model_id] if user else [])]


def plan_request(
    actor: Actor, request: RunRequest, available: dict[str, HostedModel] | None = None
) -> tuple[Plan, Skill | None]:
    challenge = access(actor, Challenge, request.challenge_id)
    is_baseline = request.comparison_role == "baseline"
    if request.skill_bundle_id is None and not is_baseline:
        raise Invalid("skill_bundle_id: Field required. Only a baseline runs without a skill.")
    skill = access(actor, Skill, request.skill_bundle_id) if request.skill_bundle_id else None
    pinned_skill = skill_version(actor, skill, version_id=request.skill_bundle_version_id) if skill else None
    plan = make_plan(
        actor.workspace,
        available or usable_models(actor),
        challenge=challenge,
        version=challenge.current,
        skill=None if is_baseline else pinned_skill,
        environment=version_for(actor, challenge, request.environment_version_id),
        model_id=request.model_id,
        trials=request.trials,
        settings=CallSettings(**request.model_dump(include=set(CallSettings.model_fields))),
    )
    if request.execution_mode not in (None, plan.snapshot.execution_mode):
        raise Invalid(f"execution_mode: this challenge runs as {plan.snapshot.execution_mode}.")
    return plan, skill


def make_plan(
    workspace: Workspace,
    available: dict[str, HostedModel],
    *,
    challenge: Challenge,
    version: ChallengeVersion,
    skill: SkillVersion | None,
    environment: EnvironmentVersion | None,
    model_id: str | None,
    trials: int,
    settings: CallSettings,
) -> Plan:
    require_runnable(challenge)
    require_unarchived(environment.environment if environment else None)
    if reported := next((each for each in version.dimensions if each["scorer"]["kind"] == "reported"), None):
        raise Invalid(
            f"The dimension {quoted(reported['label'])} has the scorer `reported`, which takes its score from your own "
            "runner, and a hosted run has none. Run your own agent, or give the dimension another scorer."
        )
    seconds = sandbox_seconds(workspace, version, environment)
    agent = pick_model(available, model_id)
    models = [agent, *(pick_model(available, judge, purpose="judge model") for judge in judge_ids(version))]
    if user := setup_of(version).user:
        models.append(pick_model(available, user.model_id, purpose="played user's model"))
    snapshot = Snapshot(
        settings=settings,
        sandbox_seconds=seconds,
        models={model.id: PinnedModel.of(model) for model in models},
        scope_reason=why_public_only(challenge, version, models),
        scorer_revisions=current_revisions(version),
    )
    plan = Plan(version, skill, environment, agent.id, trials, snapshot)
    if plan.case_count == 0:
        raise Forbidden(f"Every case of this challenge is private. {snapshot.scope_reason}", code=POLICY_BLOCKED)
    if plan.case_count > limits.HOSTED_CASES:
        raise Refusal(
            f"A hosted run takes up to {limits.HOSTED_CASES:,} cases, and this one has {plan.case_count:,}.",
            code="TOO_MANY_TEST_CASES",
            status=422,
        )
    return plan


def scoring_snapshot(
    workspace: Workspace,
    available: dict[str, HostedModel],
    version: ChallengeVersion,
    environment: EnvironmentVersion | None,
    *,
    scope_reason: str | None,
    with_private: bool = False,
) -> Snapshot:
    """For a run whose answers are given, so that this server only scores them."""
    unused = [] if with_private else version.case_needs.get("private_judges", [])
    judges = [
        pick_model(available, judge, purpose="judge model") for judge in judge_ids(version) if judge not in unused
    ]
    if with_private and (reason := why_public_only(version.challenge, version, judges)):
        raise Forbidden(f"A trusted runner's answers to private cases need a judge. {reason}", code=POLICY_BLOCKED)
    return Snapshot(
        settings=CallSettings(),
        models={judge.id: PinnedModel.of(judge) for judge in judges},
        scope_reason=scope_reason,
        scorer_revisions=current_revisions(version),
        sandbox_seconds=sandbox_seconds(workspace, version, environment, hosted=False),
    )


def why_public_only(challenge: Challenge, version: ChallengeVersion, models: list[HostedModel]) -> str | None:
    for model in models if version.private_case_count else []:
        if not may_carry_private_cases(model.credential, challenge, version):
            return (
                f"Private cases are not sent through {model.credential.name}, because no maintainer of "
                "theirs registered that provider and no admin of their workspace approved it."
            )
    return None
