import hashlib
import unicodedata

from django.db import migrations
from django.db.models import OuterRef, Subquery


def fill(apps, schema_editor):
    """Gives each finding the skill of its run, and each amendment the hash of its wording."""
    database = schema_editor.connection.alias
    runs = apps.get_model('runs', 'Run').objects.filter(id=OuterRef('run_id'), skill__workspace=OuterRef('workspace'))
    apps.get_model('governance', 'Finding').objects.using(database).update(skill=Subquery(runs.values('skill')))
    amendments = apps.get_model('governance', 'Amendment').objects.using(database)
    for amendment_id in list(amendments.values_list('id', flat=True)):
        amendment = amendments.filter(id=amendment_id)
        text = unicodedata.normalize('NFKC', amendment.values_list('proposed_version__content', flat=True).get())
        letters = ''.join(filter(str.isprintable, ''.join(text.split())))
        amendment.update(wording_hash=hashlib.sha256(letters.encode()).hexdigest())


class Migration(migrations.Migration):

    dependencies = [
        ('governance', '0003_attempts_and_limits'),
    ]

    operations = [
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
