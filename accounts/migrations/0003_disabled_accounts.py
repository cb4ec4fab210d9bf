from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0002_deleted_companies'),
    ]

    operations = [
        migrations.AddField(
            model_name='user',
            name='disabled_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name='notice',
            name='kind',
            field=models.CharField(choices=[('run_ended', 'Run Ended'), ('review_waits', 'Review Waits'), ('password_reset', 'Password Reset'), ('account_approved', 'Account Approved'), ('shared_key', 'Shared Key')], max_length=20),
        ),
    ]
