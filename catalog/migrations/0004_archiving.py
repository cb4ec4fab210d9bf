from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('catalog', '0003_stated_scales'),
    ]

    operations = [
        migrations.AddField(
            model_name='challenge',
            name='archived_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='environment',
            name='archived_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='skill',
            name='archived_at',
            field=models.DateTimeField(null=True),
        ),
    ]
