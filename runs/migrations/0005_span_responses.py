from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_score_range"),
    ]

    operations = [
        migrations.AddField(
            model_name="traceevent",
            name="response_digest",
            field=models.CharField(max_length=16, null=True),
        ),
        migrations.AddIndex(
            model_name="traceevent",
            index=models.Index(
                condition=models.Q(("response_digest__isnull", False)),
                fields=["response_digest"],
                name="spans_by_response",
            ),
        ),
    ]
