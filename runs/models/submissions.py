import uuid

from django.db import models
from django.utils import timezone

from accounts.models import User, Workspace
from catalog.models import Challenge, ChallengeVersion, Visibility
from runs.models.run import Run


class Submission(models.Model):
    """A solution that someone handed in. It has no score of its own: only its run can be ranked."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace = models.ForeignKey(Workspace, models.CASCADE)
    author = models.ForeignKey(User, models.PROTECT, db_index=False)
    challenge = models.ForeignKey(Challenge, models.CASCADE, db_index=False)
    challenge_version = models.ForeignKey(ChallengeVersion, models.CASCADE, db_index=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.WORKSPACE)
    created_at = models.DateTimeField(default=timezone.now)
    title = models.CharField(max_length=200)
    url = models.TextField(null=True)
    description = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["challenge_version", "workspace", "author"], name="one_submission_each")
        ]
        indexes = [
            models.Index(fields=["challenge", "-created_at", "id"], name="submissions_by_challenge"),
            models.Index(fields=["author", "-created_at", "id"], name="submissions_by_author"),
        ]
