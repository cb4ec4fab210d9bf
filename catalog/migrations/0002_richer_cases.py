import common.db.fields
import django.db.models.deletion
from django.db import migrations, models


def list_cases(apps, schema_editor):
    """Moves the order of each version's cases from their rows to its ranges."""
    versions = apps.get_model('catalog', 'ChallengeVersion').objects.using(schema_editor.connection.alias)
    cases = apps.get_model('catalog', 'Case').objects.using(schema_editor.connection.alias)
    for version_id in list(versions.values_list('id', flat=True)):
        ranges = []
        for case_id in cases.filter(version_id=version_id).order_by('position').values_list('id', flat=True):
            if ranges and sum(ranges[-1]) == case_id:
                ranges[-1][1] += 1
            else:
                ranges.append([case_id, 1])
        versions.filter(id=version_id).update(case_ranges=ranges)
    # PostgreSQL alters no table that has checks of foreign keys still to come.
    if schema_editor.connection.vendor == 'postgresql':
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):

    dependencies = [
        ('catalog', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='case',
            name='critical',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='case',
            name='hides_outputs',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='case',
            name='details',
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name='challenge',
            name='hides_outputs',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='challengeversion',
            name='case_needs',
            field=common.db.fields.OrjsonField(default=dict),
        ),
        migrations.AddField(
            model_name='challengeversion',
            name='case_ranges',
            field=common.db.fields.OrjsonField(default=list),
        ),
        migrations.AddField(
            model_name='challengeversion',
            name='prompt',
            field=models.TextField(db_default='', default=''),
        ),
        migrations.AlterField(
            model_name='case',
            name='version',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='added_cases', to='catalog.challengeversion'),
        ),
        migrations.RunPython(list_cases),
        migrations.RemoveConstraint(
            model_name='case',
            name='one_case_per_position',
        ),
        migrations.RemoveField(
            model_name='case',
            name='position',
        ),
        migrations.AddIndex(
            model_name='case',
            index=models.Index(condition=models.Q(('made_private_in__isnull', False)), fields=['version'], name='cases_withheld'),
        ),
    ]
