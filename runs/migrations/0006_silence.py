from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0005_span_responses'),
    ]

    operations = [
        migrations.AddField(
            model_name='trial',
            name='cut_off',
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name='trial',
            name='no_answer',
            field=models.BooleanField(null=True),
        ),
    ]
