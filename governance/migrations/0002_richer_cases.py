from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('governance', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='finding',
            name='critical',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='finding',
            name='details',
            field=models.TextField(null=True),
        ),
    ]
