"""Environments set a program's sandbox and time limit. A binding assigns an immutable version to a challenge."""

from typing import Annotated, Final, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field, StringConstraints

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import access, is_maintainer, require_maintainer, require_unarchived
from catalog.models import Challenge, ChallengeVersion, Environment, EnvironmentBinding, EnvironmentVersion
from catalog.versioning import next_number
from common.db.queries import one_or_none
from versalist.errors import Conflict, Forbidden, Invalid, NotFound
from versalist.utils.hashing import content_hash
from versalist.utils.validation import Strict

DEFAULT_SECONDS = 120
# For each call of a scorer or a tool, where a challenge has no environment and no tests.
FUNCTION_SECONDS = 10
# The API calls the Python sandbox `docker`, although it is bubblewrap.
PYTHON_SANDBOX: Final = "docker"
_RUNTIMES = {"none": None, PYTHON_SANDBOX: "python-standard-library", "browser": "browser"}


class Blueprint(Strict):
    sandbox_type: Literal["none", "docker", "browser"] = Field(description="`docker` is the managed Python sandbox")
    timeout_seconds: int = Field(default=DEFAULT_SECONDS, ge=1, le=300)
    allow_payload_retention: bool = False


class EnvironmentSpec(Strict):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    description: str = Field(default="", max_length=2_000)


def environments_of(actor: Actor) -> QuerySet[Environment]:
    return Environment.objects.filter(workspace=actor.workspace).order_by("name")


def access_environment(actor: Actor, environment_id: UUID) -> Environment:
    found = Environment.objects.filter(id=environment_id, workspace_id__in=list(actor.roles)).first()
    if found is None:
        raise NotFound("There is no such environment.")
    return found


def version_for(actor: Actor, challenge: Challenge, version_id: UUID | None) -> EnvironmentVersion | None:
    """The version that is asked for, or else the one bound to the challenge."""
    binding = one_or_none(EnvironmentBinding.objects.select_related("version").filter(challenge=challenge))
    if version_id is None or (binding and binding.version_id == version_id):
        return binding.version if binding else None
    found = EnvironmentVersion.objects.filter(id=version_id, environment__workspace=actor.workspace).first()
    if found is None:
        raise NotFound("There is no such environment version.")
    return found


@transaction.atomic
def create_environment(actor: Actor, *, spec: EnvironmentSpec) -> Environment:
    actor.require(Permission.AUTHOR)
    made = {"author": actor.user, "description": spec.description}
    environment, is_new = Environment.objects.get_or_create(workspace=actor.workspace, name=spec.name, defaults=made)
    if not is_new:
        kind = "an archived environment" if environment.archived_at else "an environment"
        raise Conflict(f"This workspace already has {kind} named {spec.name}.", field="name")
    audit("environment.created", environment.name, by=actor.user, workspace_id=environment.workspace_id)
    return environment


def require_publisher(actor: Actor, environment: Environment) -> None:
    if not is_maintainer(actor, environment):
        raise Forbidden("Only its author and the workspace's admins can publish a version of this environment.")


@transaction.atomic
def publish_version(actor: Actor, *, environment_id: UUID, blueprint: Blueprint) -> EnvironmentVersion:
    environment = access_environment(actor, environment_id)
    require_publisher(actor, environment)
    require_unarchived(Environment.objects.select_for_update(no_key=True).get(id=environment.id))
    manifest = {**blueprint.model_dump(), "runtime": _RUNTIMES[blueprint.sandbox_type], "network": "none"}
    version = EnvironmentVersion.objects.create(
        environment=environment,
        number=next_number(environment),
        manifest=manifest,
        content_hash=content_hash(manifest),
        created_by=actor.user,
    )
    audit("environment.published", environment.name, by=actor.user, workspace_id=environment.workspace_id, **manifest)
    return version


@transaction.atomic
def bind(actor: Actor, *, environment_id: UUID, version_id: UUID | None, challenge_id: UUID) -> None:
    """Sets the challenge's one binding, which new runs use. A `version_id` of None removes it."""
    environment, challenge = access_environment(actor, environment_id), access(actor, Challenge, challenge_id)
    version = environment.versions.filter(id=version_id).first() if version_id else None
    if challenge.workspace_id != environment.workspace_id or (version_id and version is None):
        raise NotFound("This environment has no such version, or its workspace no such challenge.")
    require_maintainer(actor, challenge)
    if version is None:
        EnvironmentBinding.objects.filter(challenge=challenge, version__environment=environment).delete()
    elif version.manifest["sandbox_type"] == "none" and runs_programs(challenge.current):
        raise Invalid(f"{challenge.slug} runs programs, so it needs an environment with a sandbox.")
    else:
        require_unarchived(challenge, environment)
        EnvironmentBinding.objects.update_or_create(challenge=challenge, defaults={"version": version})
    bound = version and version.number
    audit("environment.bound", challenge.slug, by=actor.user, workspace_id=challenge.workspace_id, version=bound)


def runs_programs(version: ChallengeVersion, *, hosted: bool = True) -> bool:
    """Whether a run needs the sandbox. Only a `hosted` agent's tools run here."""
    return runs_tests(version) or _runs_functions(version, hosted)


def runs_tests(version: ChallengeVersion) -> bool:
    return "python_tests" in _scorer_kinds(version)


def _runs_functions(version: ChallengeVersion, hosted: bool) -> bool:
    return "python" in _scorer_kinds(version) or (hosted and "tools_source" in version.agent)


def _scorer_kinds(version: ChallengeVersion) -> set[str]:
    in_rubric = {dimension.get("scorer", {}).get("kind") for dimension in version.dimensions}
    return in_rubric.union(version.case_needs.get("check_kinds", ()))


def why_unavailable(sandbox_type: str, version: ChallengeVersion | None = None, *, hosted: bool = True) -> str | None:
    if sandbox_type == "browser":
        return "This server has no browser runtime. Publish a version with the Python sandbox, or with none."
    if sandbox_type == "none":
        return None
    from versalist.sandbox.availability import functions_unavailable_reason, unavailable_reason

    return functions_unavailable_reason() if version and _runs_functions(version, hosted) else unavailable_reason()
