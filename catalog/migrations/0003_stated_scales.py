from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0002_richer_cases"),
    ]

    operations = [
        migrations.AddField(
            model_name="challenge",
            name="stated_scales",
            field=models.JSONField(default=dict),
        ),
    ]
