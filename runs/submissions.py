"""Handing in a solution to a challenge, and taking it back."""

from uuid import UUID

from django.db import IntegrityError, transaction
from pydantic import Field, HttpUrl

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import access, challenge_version, require_unarchived
from catalog.models import Challenge
from runs.access.runs import visible_run
from runs.access.submissions import may_withdraw, visible_submissions
from runs.models import Run, RunStatus, Submission
from runs.recording.results import lock_run
from versalist.errors import Conflict, Forbidden, Invalid, NotFound
from versalist.utils.validation import Strict, Visibility


class SubmissionRequest(Strict):
    challenge_id: UUID
    version: int | None = Field(
        default=None, ge=1, le=1_000_000_000, description="Default: the run's version, or else the current one"
    )
    title: str = Field(default="", max_length=200)
    description: str = Field(default="", max_length=10_000)
    url: HttpUrl | None = Field(default=None, description="Where the solution is. The server never fetches it")
    episode_id: UUID | None = Field(default=None, description="A completed run of yours on this challenge")
    visibility: Visibility = "workspace"


def submitter(actor: Actor, challenge: Challenge) -> Actor:
    """The actor in the workspace that their submission would belong to. Raises if they can make none."""
    if challenge.visibility != "public":
        actor = actor.within(challenge.workspace_id)
    if not actor.can(Permission.RUN):
        raise Forbidden("Your role does not let you submit solutions.")
    require_unarchived(challenge)
    if challenge.is_imported:
        raise Forbidden(f"{challenge.slug} was made by an import, and takes no submissions.")
    return actor


@transaction.atomic
def submit(actor: Actor, *, request: SubmissionRequest) -> Submission:
    challenge = access(actor, Challenge, request.challenge_id)
    actor = submitter(actor, challenge)
    if not (request.url or request.episode_id or request.description.strip()):
        raise Invalid("There is nothing to submit. Give a URL, a run or a description.")
    if request.url and (request.url.username or request.url.password):
        raise Invalid("url: take the user name and password out of it, as others will read it.")
    run = _own_run(actor, request.episode_id, challenge) if request.episode_id else None
    version = challenge_version(challenge, request.version or (run.challenge_version.number if run else None))
    if run and run.challenge_version_id != version.id:
        raise Invalid(f"That run did not take the cases of version {version.number}.")
    try:
        with transaction.atomic():
            submission = Submission.objects.create(
                workspace=actor.workspace,
                author=actor.user,
                challenge=challenge,
                challenge_version=version,
                run=run,
                visibility=request.visibility,
                title=" ".join(request.title.split()) or f"Solution to {challenge.slug}",
                description=request.description.strip(),
                url=str(request.url) if request.url else None,
            )
    except IntegrityError:
        raise Conflict(
            f"You have already submitted to version {version.number} of {challenge.slug}. "
            "To replace that submission, withdraw it at /my-challenges.",
            code="DUPLICATE_SUBMISSION",
        ) from None
    audit("submission.made", submission.id, by=actor.user, workspace_id=actor.workspace.id, challenge=challenge.slug)
    return submission


def _own_run(actor: Actor, run_id: UUID, challenge: Challenge) -> Run:
    run = visible_run(actor, lock_run(run_id))
    if not actor.owns(run.owner_id, run.workspace_id):
        raise Forbidden("Only a run's owner can submit it.")
    if run.challenge_id != challenge.id:
        raise Invalid(f"That run is not of {challenge.slug}.")
    if run.status != RunStatus.COMPLETED:
        raise Invalid(f"Only a completed run can be submitted, and that one is {run.status}.")
    return run


@transaction.atomic
def withdraw(actor: Actor, *, submission_id: UUID) -> UUID:
    """Gives the challenge's id. Its maintainers can take down what others put on its page."""
    submission = visible_submissions(actor).select_for_update().filter(id=submission_id).first()
    if submission is None:
        raise NotFound("There is no such submission.")
    if not may_withdraw(actor, submission):
        raise Forbidden("Only its author and the challenge's maintainers can withdraw a submission.")
    submission.delete()
    audit("submission.withdrawn", submission_id, by=actor.user, workspace_id=submission.workspace_id)
    return submission.challenge_id
