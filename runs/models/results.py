"""A run's results for each case."""

from django.db import models
from django.db.models import Q

from catalog.models import Case
from common.db.fields import OrjsonField
from runs.models.run import Run


class StepStatus(models.TextChoices):
    PENDING = "pending"
    COMPLETED = "completed"
    FAILED = "failed"
    # The run ended before this case was tried.
    CANCELLED = "cancelled"


class Step(models.Model):
    """One case in one run, at the case's own position."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    # The foreign key stops a case in use from being deleted. PROTECT would load every case first.
    case = models.ForeignKey(Case, models.DO_NOTHING)
    position = models.PositiveIntegerField()
    private = models.BooleanField()
    status = models.CharField(max_length=10, choices=StepStatus, db_default=StepStatus.PENDING)
    outcome_code = models.CharField(max_length=1)
    # For sorting worst first: -1 if unscored, 0 to 1 if failed and 1 to 1.5 if passed, by points won, and 2 if not run.
    rank = models.FloatField(db_default=2)
    score = models.FloatField(null=True)
    category = models.CharField(max_length=20, null=True)
    cause = models.CharField(max_length=20, null=True)
    failure_class = models.CharField(max_length=20, null=True)
    passed = models.PositiveSmallIntegerField(db_default=0)
    failed = models.PositiveSmallIntegerField(db_default=0)
    voided = models.PositiveSmallIntegerField(db_default=0)
    deterministic = models.BooleanField(db_default=False)
    # Bit n is set when a trial missed the pass mark of the rubric's dimension n.
    lost_dimensions = models.BigIntegerField(db_default=0)
    carried_over = models.BooleanField(db_default=False)
    dimension_scores = OrjsonField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_step_per_case")]
        indexes = [
            models.Index(fields=["run", "rank", "position"], condition=Q(private=False), name="steps_worst_first")
        ]


class CountedTrials(models.Manager["Trial"]):
    def get_queryset(self) -> models.QuerySet["Trial"]:
        return super().get_queryset().filter(confirms=None)


class Trial(models.Model):
    """For a private case, every column that could quote it is null."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="trials", db_index=False)
    position = models.PositiveIntegerField()
    number = models.PositiveSmallIntegerField()
    status = models.CharField(max_length=10)
    category = models.CharField(max_length=20, null=True)
    cause = models.CharField(max_length=20, null=True)
    score = models.FloatField(null=True)
    duration_ms = models.FloatField(null=True)
    model_ms = models.FloatField(null=True)
    sandbox_ms = models.FloatField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost_usd = models.FloatField(null=True)
    # Over the trial's trace events, so with its judges' calls, and without any that an earlier run made.
    total_input_tokens = models.BigIntegerField(null=True)
    total_output_tokens = models.BigIntegerField(null=True)
    total_cost_usd = models.FloatField(null=True)
    # The part of that total which is for calls that reported no token counts.
    assumed_cost_usd = models.FloatField(null=True)
    command_count = models.PositiveIntegerField()
    # Null in trials from before these were recorded.
    no_answer = models.BooleanField(null=True)
    cut_off = models.BooleanField(null=True)
    # Names, separated by spaces.
    void_fields = models.CharField(max_length=200)
    # `TrialRecord.source_fault`. It quotes nothing of the trial, so a private case's has it too.
    source_fault = models.TextField(null=True)
    scores = OrjsonField()
    reasons = OrjsonField(null=True)
    error = models.TextField(null=True)
    output = models.TextField(null=True)
    trajectory = OrjsonField(null=True)
    # `TrialRecord.choices` as JSON. It is text, so that equal ones can be counted in the database.
    choices = models.TextField(null=True)
    # `TrialRecord.judgements`, for a void trial.
    judgements = OrjsonField(null=True)
    # `TrialRecord.call_faults` as JSON, and text for the same reason as `choices`.
    call_faults = models.TextField(null=True)
    state = OrjsonField(null=True)
    # The runner's verdicts by dimension, each as its score and its reason.
    reported = OrjsonField(null=True)
    # True or null.
    calls_known = models.BooleanField(null=True)
    state_cut = models.BooleanField(null=True)
    copied = models.BooleanField(null=True)
    # True or null. A comparison repeated the case because it looked worse, so the trial would bias any score.
    confirms = models.BooleanField(null=True)
    # How often a comparison tried it again because it was void.
    retries = models.PositiveSmallIntegerField(null=True)

    # The default, and so `run.trials` too, leaves out those that confirm a loss.
    objects = CountedTrials()
    with_confirming = models.Manager["Trial"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "position", "number"], name="one_trial_per_number"),
            models.CheckConstraint(
                condition=Q(status="void", score__isnull=True) | (~Q(status="void") & Q(score__isnull=False)),
                name="only_void_trials_lack_a_score",
            ),
        ]


class HeldAnswer(models.Model):
    """A trial that is not stored yet, with no text if its case is private.

    When the run ends it becomes a void trial. One that arrives after a cancel stays here until a retry takes it,
    and so does one that holds encrypted what its void trial cannot store.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="held_answers", db_index=False)
    position = models.PositiveIntegerField()
    number = models.PositiveSmallIntegerField()
    trial = OrjsonField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position", "number"], name="one_held_answer")]
