from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0006_silence'),
    ]

    operations = [
        migrations.AddField(
            model_name='trial',
            name='choices',
            field=models.TextField(null=True),
        ),
    ]
