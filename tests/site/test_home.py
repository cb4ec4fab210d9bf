import subprocess
import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.cli import clean_environment
from versalist.errors import Invalid
from versalist_site.config import services

CLIENT = {"VERSALIST_OIDC_CLIENT_ID": "id", "VERSALIST_OIDC_CLIENT_SECRET": "secret"}


def queries_of(caller, path):
    with CaptureQueriesContext(connection) as queries:
        caller.page(path)
    return len(queries)


def test_home_leads_from_first_steps_to_ones_own_runs(runner, teammate, viewer):
    assert runner.get("/").url == "/workspace"
    assert ["First steps" in each.page("/workspace") for each in (runner, viewer)] == [True, False]
    challenge = runner.challenge()
    shared, private = (runner.run(challenge, visibility=each)["id"] for each in ("workspace", "private"))
    theirs = teammate.report(challenge, ["a", "b", "c"])["id"]
    for person, shown in [(runner, {shared, private}), (viewer, {shared, theirs})]:
        page = person.page("/workspace")
        assert {each for each in (shared, private, theirs, "First steps") if each in page} == shown


def test_home_costs_the_same_for_more_runs(runner):
    challenge, counts = runner.challenge(), set()
    for _ in range(3):
        runner.run(challenge)
        counts.add(queries_of(runner, "/workspace"))
    assert len(counts) == 1


def test_a_key_costs_one_query(owner):
    holder = owner.with_key()
    holder.page("/api/v1/me")
    assert queries_of(holder, "/api/v1/me") == 1


def test_a_plain_start_loads_no_sign_on_library(tmp_path):
    code = "import django, sys; django.setup(); import versalist_site.urls; print(*sys.modules)"
    variables = clean_environment(tmp_path, DJANGO_SETTINGS_MODULE="versalist_site.settings")
    loaded = set(subprocess.check_output([sys.executable, "-c", code], env=variables, text=True).split())
    assert loaded & {"allauth.mfa", "allauth.socialaccount.models", "fido2", "jwt", "qrcode"} == {"allauth.mfa"}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"VERSALIST_SMTP_URL": "smtp://127.0.0.1:port"}, "must look like"),
        ({"VERSALIST_SMTP_URL": "smtps://127.0.0.1"}, "needs VERSALIST_MAIL_FROM"),
        ({"VERSALIST_SMTP_URL": "smtp://me:secret@mail.example"}, "unencrypted"),
        (CLIENT, "also needs VERSALIST_OIDC_ISSUER"),
        (CLIENT | {"VERSALIST_OIDC_ISSUER": "http://id.example"}, "must use https"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Invalid, match=words):
        services.mail_server()
        services.single_sign_on()
