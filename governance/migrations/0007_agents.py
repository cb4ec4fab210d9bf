import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0007_agents"),
        ("governance", "0006_recorded_rounds"),
        ("runs", "0016_recorded_rounds"),
    ]

    operations = [
        migrations.AddField(
            model_name="amendment",
            name="branch",
            field=models.CharField(db_default="", default="", max_length=255),
        ),
        migrations.AddField(
            model_name="amendment",
            name="is_superseded",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="comparison",
            name="checked",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="decision",
            name="lacks_only_private_cases",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="amendment",
            name="proposed_version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.skillversion"
            ),
        ),
        migrations.AlterField(
            model_name="comparison",
            name="baseline_model_id",
            field=models.CharField(max_length=300, null=True),
        ),
        migrations.AlterField(
            model_name="comparison",
            name="baseline_snapshot_date",
            field=models.DateField(null=True),
        ),
        migrations.AlterField(
            model_name="comparison",
            name="model_id",
            field=models.CharField(max_length=300, null=True),
        ),
        migrations.AlterField(
            model_name="comparison",
            name="snapshot_date",
            field=models.DateField(null=True),
        ),
        migrations.AlterField(
            model_name="release",
            name="baseline",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
            ),
        ),
        migrations.AlterField(
            model_name="release",
            name="candidate",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
            ),
        ),
    ]
