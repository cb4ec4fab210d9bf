from django.apps import apps

from common.db.sensitivity import Level
from tests.support.markers import CASE_TEXT, OWNERS_ONLY, PRIVATE_CASE, plant
from tests.support.stored import OUR_APPS, columns_holding, levels_of


def test_every_field_declares_its_sensitivity():
    fields = {
        (app, model.__name__): {field.name for field in model._meta.concrete_fields}
        for app in OUR_APPS
        for model in apps.get_app_config(app).get_models()
    }
    assert {(app, name): set(levels) for app in OUR_APPS for name, levels in levels_of(app).items()} == fields


def test_text_lands_only_in_fields_that_declare_it(owner, teammate, admin, model):
    plant(owner, teammate, admin, model, "workspace")
    assert {level for marker in PRIVATE_CASE for _, level in columns_holding(marker)} == {Level.CASE}
    assert {level for marker in OWNERS_ONLY for _, level in columns_holding(marker)} == {Level.OUTPUT}
    assert Level.METADATA not in {level for marker in CASE_TEXT for _, level in columns_holding(marker)}
