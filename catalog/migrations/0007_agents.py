from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_service_accounts"),
        ("catalog", "0006_evaluate_digest"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("catalog.skill",),
        ),
        migrations.RemoveConstraint(
            model_name="skill",
            name="skill_slug_per_workspace",
        ),
        migrations.AddField(
            model_name="skill",
            name="is_agent",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="skillversion",
            name="source",
            field=models.JSONField(null=True),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(
                fields=("workspace", "slug", "is_agent"), name="skill_slug_per_workspace"
            ),
        ),
    ]
