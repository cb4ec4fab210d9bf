from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial")]

    operations = [
        migrations.RenameField("run", "marks", "outcome_codes"),
        migrations.RenameField("step", "mark", "outcome_code"),
        migrations.RenameModel("CredentialShare", "ProviderSlotGrant"),
    ]
