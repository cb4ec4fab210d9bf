import datetime

from django.db import migrations, models


def give_both_sides_one_model(apps, schema_editor):
    comparisons = apps.get_model("governance", "Comparison").objects.using(schema_editor.connection.alias)
    comparisons.update(baseline_model_id=models.F("model_id"), baseline_snapshot_date=models.F("snapshot_date"))


class Migration(migrations.Migration):
    dependencies = [("governance", "0004_skills_of_findings")]

    operations = [
        migrations.AddField(
            "comparison", "baseline_model_id", models.CharField(default="", max_length=300), preserve_default=False
        ),
        migrations.AddField(
            "comparison", "baseline_snapshot_date", models.DateField(default=datetime.date.min), preserve_default=False
        ),
        migrations.AddField("comparison", "goal", models.CharField(default="improve", max_length=10)),
        migrations.AddField("comparison", "limits", models.JSONField(null=True)),
        migrations.AddField("comparison", "budget", models.JSONField(null=True)),
        migrations.AddField("comparison", "rounds", models.JSONField(default=list)),
        migrations.AddField("decision", "summary", models.TextField(blank=True)),
        migrations.AddField("decision", "is_exact", models.BooleanField(default=False)),
        migrations.AddField("decision", "may_overrule", models.BooleanField(default=False)),
        migrations.AddField("decision", "cases", models.JSONField(null=True)),
        migrations.RunPython(give_both_sides_one_model, migrations.RunPython.noop),
    ]
