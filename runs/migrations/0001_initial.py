import django.db.models.deletion
import django.utils.timezone
import uuid
import common.db.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("catalog", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "visibility",
                    models.CharField(
                        choices=[("private", "Private"), ("workspace", "Workspace"), ("public", "Public")],
                        default="workspace",
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("model_id", models.CharField(max_length=300)),
                ("label", models.CharField(blank=True, max_length=200)),
                ("trial_count", models.PositiveSmallIntegerField(default=1)),
                ("comparison_role", models.CharField(max_length=10, null=True)),
                (
                    "origin",
                    models.CharField(
                        choices=[("platform", "Platform"), ("local", "Local"), ("import", "Import")],
                        default="platform",
                        max_length=10,
                    ),
                ),
                ("execution_mode", models.CharField(default="llm_only", max_length=10)),
                (
                    "scope",
                    models.CharField(
                        choices=[("full_suite", "Full Suite"), ("public_only", "Public Only")],
                        default="full_suite",
                        max_length=12,
                    ),
                ),
                ("is_background", models.BooleanField(default=False)),
                ("is_traced", models.BooleanField()),
                ("replay_mode", models.CharField(max_length=20, null=True)),
                ("group_id", models.UUIDField(null=True)),
                ("is_paired", models.BooleanField(default=False)),
                ("carried_step_count", models.PositiveIntegerField(default=0)),
                ("idempotency_key", models.UUIDField(null=True)),
                ("request_hash", models.CharField(blank=True, max_length=64)),
                ("import_identity", models.CharField(max_length=64, null=True)),
                ("awaits_results", models.BooleanField(default=False)),
                ("lease_token", models.UUIDField(null=True)),
                ("lease_expires_at", models.DateTimeField(null=True)),
                ("claim_count", models.PositiveIntegerField(default=0)),
                ("claims_without_progress", models.PositiveSmallIntegerField(default=0)),
                ("step_count", models.PositiveIntegerField()),
                ("public_step_count", models.PositiveIntegerField()),
                ("scored_step_count", models.PositiveIntegerField(default=0)),
                ("scored_public_step_count", models.PositiveIntegerField(default=0)),
                ("void_trial_count", models.PositiveIntegerField(default=0)),
                ("total_score", models.FloatField(null=True)),
                ("percentage", models.FloatField(null=True)),
                ("has_wrong_answers", models.BooleanField(default=False)),
                ("has_broken_programs", models.BooleanField(default=False)),
                ("has_unscored_trials", models.BooleanField(default=False)),
                ("cost_usd", models.FloatField(null=True)),
                ("stopped_early", models.BooleanField(default=False)),
                ("is_qualified", models.BooleanField(default=False)),
                ("output_checksum", models.CharField(default="0", max_length=64)),
                ("error_message", models.TextField(null=True)),
                ("snapshot", common.db.fields.OrjsonField(default=dict)),
                ("trace_totals", common.db.fields.OrjsonField(default=dict)),
                ("tally", common.db.fields.OrjsonField(default=dict)),
                ("marks", models.TextField()),
                (
                    "challenge",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="catalog.challenge"
                    ),
                ),
                (
                    "challenge_version",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="catalog.challengeversion"),
                ),
                (
                    "environment_version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="catalog.environmentversion",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "replay_of",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="replays", to="runs.run"
                    ),
                ),
                (
                    "retry_of",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="retries", to="runs.run"
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, to="catalog.skill"
                    ),
                ),
                (
                    "skill_version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="catalog.skillversion",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HeldAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("number", models.PositiveSmallIntegerField()),
                ("trial", common.db.fields.OrjsonField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="held_answers",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("measure", models.CharField(max_length=20)),
                ("period", models.IntegerField()),
                ("private_to", models.CharField(max_length=32)),
                ("failure_class", models.CharField(max_length=20)),
                ("challenge", models.CharField(max_length=32)),
                ("model_id", models.CharField(max_length=300)),
                ("environment_version", models.CharField(max_length=32)),
                ("batch", models.BigIntegerField()),
                ("runs", models.BigIntegerField()),
                ("steps", models.BigIntegerField()),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SandboxUsage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("outcome", models.CharField(max_length=20)),
                ("clean_up", models.CharField(max_length=12)),
                ("attempts", models.BigIntegerField(default=0)),
                ("milliseconds", models.BigIntegerField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("private", models.BooleanField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_default="pending",
                        max_length=10,
                    ),
                ),
                ("mark", models.CharField(max_length=1)),
                ("rank", models.FloatField(db_default=2)),
                ("score", models.FloatField(null=True)),
                ("category", models.CharField(max_length=20, null=True)),
                ("cause", models.CharField(max_length=20, null=True)),
                ("failure_class", models.CharField(max_length=20, null=True)),
                ("passed", models.PositiveSmallIntegerField(db_default=0)),
                ("failed", models.PositiveSmallIntegerField(db_default=0)),
                ("voided", models.PositiveSmallIntegerField(db_default=0)),
                ("deterministic", models.BooleanField(db_default=False)),
                ("lost_dimensions", models.BigIntegerField(db_default=0)),
                ("carried_over", models.BooleanField(db_default=False)),
                ("dimension_scores", common.db.fields.OrjsonField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="catalog.case",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "visibility",
                    models.CharField(
                        choices=[("private", "Private"), ("workspace", "Workspace"), ("public", "Public")],
                        default="workspace",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("title", models.CharField(max_length=200)),
                ("url", models.TextField(null=True)),
                ("description", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "challenge",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="catalog.challenge"
                    ),
                ),
                (
                    "challenge_version",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="catalog.challengeversion"
                    ),
                ),
                ("run", models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="runs.run")),
                ("workspace", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="accounts.workspace")),
            ],
        ),
        migrations.CreateModel(
            name="TraceEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("trace_id", models.CharField(max_length=32, null=True)),
                ("span_id", models.CharField(max_length=16)),
                ("parent_span_id", models.CharField(max_length=16, null=True)),
                ("position", models.PositiveIntegerField(null=True)),
                ("trial", models.PositiveSmallIntegerField(null=True)),
                ("type", models.CharField(max_length=20)),
                ("ok", models.BooleanField()),
                ("cause", models.CharField(max_length=20, null=True)),
                ("http_status", models.PositiveSmallIntegerField(null=True)),
                ("attempt", models.PositiveSmallIntegerField(null=True)),
                ("model", models.CharField(max_length=300, null=True)),
                ("name", models.CharField(max_length=100, null=True)),
                ("started_us", models.BigIntegerField()),
                ("latency_ms", models.FloatField(null=True)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cached_tokens", models.BigIntegerField(null=True)),
                ("reasoning_tokens", models.BigIntegerField(null=True)),
                ("cost_usd", models.FloatField(null=True)),
                ("input_bytes", models.BigIntegerField(null=True)),
                ("output_bytes", models.BigIntegerField(null=True)),
                ("stderr_bytes", models.BigIntegerField(null=True)),
                ("exit_code", models.SmallIntegerField(null=True)),
                ("input_digest", models.CharField(max_length=64, null=True)),
                ("output_digest", models.CharField(max_length=64, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("number", models.PositiveSmallIntegerField()),
                ("status", models.CharField(max_length=10)),
                ("category", models.CharField(max_length=20, null=True)),
                ("cause", models.CharField(max_length=20, null=True)),
                ("score", models.FloatField(null=True)),
                ("duration_ms", models.FloatField(null=True)),
                ("model_ms", models.FloatField(null=True)),
                ("sandbox_ms", models.FloatField(null=True)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cost_usd", models.FloatField(null=True)),
                ("command_count", models.PositiveIntegerField()),
                ("void_fields", models.CharField(max_length=200)),
                ("scores", common.db.fields.OrjsonField()),
                ("reasons", common.db.fields.OrjsonField(null=True)),
                ("error", models.TextField(null=True)),
                ("output", models.TextField(null=True)),
                ("trajectory", common.db.fields.OrjsonField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CredentialShare",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("holder", models.UUIDField(db_index=True)),
                ("slots", models.PositiveIntegerField()),
                ("expires_at", models.DateTimeField()),
                (
                    "credential",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="catalog.credential"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("credential", "holder"), name="one_share_per_worker")],
            },
        ),
        migrations.CreateModel(
            name="DailySpend",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("usd", models.FloatField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.workspace"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("workspace", "day"), name="one_spend_per_day")],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["workspace", "-created_at", "-id", "visibility", "owner", "status"], name="runs_by_time"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "challenge",
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "skill",
                    "model_id",
                ],
                name="runs_by_challenge",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "skill",
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "model_id",
                ],
                name="runs_by_skill",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "owner",
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                    "model_id",
                ],
                name="runs_by_owner",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "workspace",
                    "model_id",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                ],
                name="runs_by_model",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "workspace",
                    "status",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                    "model_id",
                ],
                name="runs_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("is_qualified", True)),
                fields=[
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                    "model_id",
                ],
                name="runs_qualified",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("has_wrong_answers", True)),
                fields=[
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                    "model_id",
                ],
                name="runs_with_wrong_answers",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("has_broken_programs", True)),
                fields=[
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                    "model_id",
                ],
                name="runs_with_broken_programs",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("has_unscored_trials", True)),
                fields=[
                    "workspace",
                    "-created_at",
                    "-id",
                    "visibility",
                    "owner",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "challenge",
                    "skill",
                    "model_id",
                ],
                name="runs_with_unscored_trials",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=[
                    "challenge",
                    "workspace",
                    "owner",
                    "-created_at",
                    "-id",
                    "visibility",
                    "status",
                    "origin",
                    "is_qualified",
                    "has_wrong_answers",
                    "has_broken_programs",
                    "has_unscored_trials",
                    "skill",
                    "model_id",
                ],
                name="runs_by_challenge_and_owner",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["skill_version", "challenge_version", "model_id", "workspace", "-created_at", "-id"],
                name="runs_by_skill_version",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("carried_step_count", 0),
                    ("status", "completed"),
                    models.Q(("replay_mode", None), ("replay_mode", "replay_full"), _connector="OR"),
                ),
                fields=[
                    "challenge_version",
                    "origin",
                    "scope",
                    "-percentage",
                    "created_at",
                    "id",
                    "visibility",
                    "workspace",
                    "owner",
                    "status",
                    "carried_step_count",
                    "replay_mode",
                ],
                name="runs_ranked",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("lease_expires_at__isnull", False)), fields=["lease_expires_at"], name="runs_leased"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__isnull", False)),
                fields=("owner", "idempotency_key"),
                name="one_run_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("import_identity__isnull", False)),
                fields=("owner", "workspace", "import_identity"),
                name="one_run_per_imported_log",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["pending", "running", "completed", "failed", "cancelled"])),
                name="known_run_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "completed"), _negated=True),
                    ("scored_step_count", models.F("step_count")),
                    _connector="OR",
                ),
                name="completed_means_all_scored",
            ),
        ),
        migrations.AddConstraint(
            model_name="heldanswer",
            constraint=models.UniqueConstraint(fields=("run", "position", "number"), name="one_held_answer"),
        ),
        migrations.AddIndex(
            model_name="runcount",
            index=models.Index(condition=models.Q(("batch__gt", 0)), fields=["batch"], name="counts_unmerged"),
        ),
        migrations.AddConstraint(
            model_name="runcount",
            constraint=models.UniqueConstraint(
                fields=(
                    "workspace_id",
                    "measure",
                    "period",
                    "private_to",
                    "failure_class",
                    "challenge",
                    "model_id",
                    "environment_version",
                    "batch",
                ),
                name="one_count_per_batch",
            ),
        ),
        migrations.AddConstraint(
            model_name="sandboxusage",
            constraint=models.UniqueConstraint(
                fields=("workspace", "day", "outcome", "clean_up"), name="one_usage_row"
            ),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("private", False)), fields=["run", "rank", "position"], name="steps_worst_first"
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("run", "position"), name="one_step_per_case"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["challenge", "-created_at", "id"], name="submissions_by_challenge"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["author", "-created_at", "id"], name="submissions_by_author"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                fields=("challenge_version", "workspace", "author"), name="one_submission_each"
            ),
        ),
        migrations.AddIndex(
            model_name="traceevent",
            index=models.Index(fields=["run", "started_us", "id"], name="events_in_order"),
        ),
        migrations.AddIndex(
            model_name="traceevent",
            index=models.Index(
                condition=models.Q(("trace_id__isnull", False)),
                fields=["run", "trace_id", "parent_span_id"],
                name="spans_by_parent",
            ),
        ),
        migrations.AddConstraint(
            model_name="traceevent",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trace_id__isnull", False)),
                fields=("run", "trace_id", "span_id"),
                name="one_event_per_span",
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(fields=("run", "position", "number"), name="one_trial_per_number"),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("score__isnull", True), ("status", "void")),
                    models.Q(models.Q(("status", "void"), _negated=True), ("score__isnull", False)),
                    _connector="OR",
                ),
                name="only_void_trials_lack_a_score",
            ),
        ),
    ]
