from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0010_partial_verdicts"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="awaits_replies",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
