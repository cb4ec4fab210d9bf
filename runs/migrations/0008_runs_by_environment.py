from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0002_deleted_companies'),
        ('catalog', '0004_archiving'),
        ('runs', '0007_trial_choices'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('environment_version__isnull', False)), fields=['environment_version'], name='runs_by_environment'),
        ),
    ]
