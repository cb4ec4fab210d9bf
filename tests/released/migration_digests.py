"""Digests of what each migration does. Run by a release's own Python, this file prints that release's.

A digest ignores layout, comments, the order of keyword arguments, and where a class or a function is imported from.
"""

import ast
import hashlib
import inspect
import json
import os
import textwrap
from pathlib import Path

import django
from django.db import models
from django.db.migrations.loader import MigrationLoader

RECORDED = Path(__file__).with_name("migrations")


def project_migrations():
    """By `app.name`. Those of Django and other libraries are left out."""
    return {
        f"{app}.{name}": migration
        for (app, name), migration in sorted(MigrationLoader(None).disk_migrations.items())
        if not migration.__module__.startswith(("django.", "allauth."))
    }


def digests(migration):
    """A line for the migration's place among the others, and one for each operation, in order."""
    place = [sorted(migration.dependencies), sorted(migration.run_before), migration.atomic]
    steps = [("Dependencies", place), *((_title(each), each) for each in migration.operations)]
    return [f"{_digest(step)} {title}" for title, step in steps]


def _title(operation):
    names = [getattr(operation, attribute, None) for attribute in ("model_name", "name")]
    return " ".join(filter(None, [type(operation).__name__, *names]))


def _digest(value):
    return hashlib.sha256(json.dumps(_plain(value), sort_keys=True).encode()).hexdigest()[:16]


def _plain(value):
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if inspect.isfunction(value) and ".migrations." in value.__module__ and not value.__module__.startswith("django."):
        # The code of a RunPython.
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(value))))
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    if isinstance(value, models.Field):
        # A field class of ours may be moved or renamed. It counts as the Django field that it extends.
        base = next(each for each in type(value).__mro__ if each.__module__.startswith("django."))
        return [base.__name__, value.get_internal_type(), *_plain(value.deconstruct()[2:])]
    if hasattr(value, "deconstruct"):
        return [type(value).__name__, *_plain(value.deconstruct()[1:])]
    return value if isinstance(value, str | int | float | None) else str(value)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "versalist_site.settings"
    django.setup()
    print(json.dumps({name: digests(each) for name, each in project_migrations().items()}, indent=2))
