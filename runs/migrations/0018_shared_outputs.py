import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_service_accounts"), ("runs", "0017_run_sources")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="outputs_visibility",
            field=models.CharField(
                choices=[("owner", "Owner"), ("workspace", "Workspace")], default="owner", max_length=10
            ),
            preserve_default=False,
        ),
        migrations.CreateModel(
            name="OutputRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_answered", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "asker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.membership"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="output_requests",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("is_answered", False)), fields=["run"], name="output_requests_waiting")
                ],
                "constraints": [models.UniqueConstraint(fields=("run", "asker"), name="one_request_per_run")],
            },
        ),
    ]
