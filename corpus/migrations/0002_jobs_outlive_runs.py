import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('corpus', '0001_initial'),
        ('runs', '0007_trial_choices'),
    ]

    operations = [
        migrations.AddField(
            model_name='sweepjob',
            name='had_stopped_early',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='sweepjob',
            name='was_cancelled',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name='sweepjob',
            name='run',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='sweep_job', to='runs.run'),
        ),
    ]
