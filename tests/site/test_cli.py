import json
import stat
import subprocess
import sys

import pytest

from tests.support.cli import versalist
from tests.support.needs import ROOT
from tests.support.server import PASSWORD, free_port

pytestmark = pytest.mark.once

TRIAGE = ROOT / "versalist_site" / "demo" / "support-triage.yaml"


def test_help_loads_neither_django_nor_pydantic():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "versalist", "--help"], capture_output=True, text=True
    )
    assert "challenge" in imports.stdout
    assert not any(name in imports.stderr for name in ("django", "pydantic"))


def test_create_user(site):
    def create(email, *options, password=PASSWORD):
        return site.cli("admin", "create-user", email, "--password-stdin", "--json", *options, stdin=password)

    founder, joiner = (json.loads(create(f"{name}@cli.example", "--company", "CLI Inc").stdout) for name in "ab")
    assert (founder["workspace_id"], founder["api_key"]) == (joiner["workspace_id"], None)
    assert "already an account" in create("A@cli.example").stderr
    assert "too common" in create("c@cli.example", password="password").stderr


def test_set_password_signs_the_account_out(site, account):
    assert (
        site.cli("admin", "set-password", account.email, "--password-stdin", stdin="another long one").returncode == 0
    )
    assert account.session.get("/api/v1/me").status_code == 401


def test_login_saves_a_key_for_its_own_server_only(site, account, tmp_path):
    assert "unknown or revoked" in versalist("login", "--server", site.url, cwd=tmp_path, stdin="vk_live_x").stderr
    assert account.email in versalist("login", "--server", site.url, cwd=tmp_path, stdin=account.key).stdout
    assert stat.S_IMODE((tmp_path / "versalist" / "login.json").stat().st_mode) == 0o600
    pushed = json.loads(versalist("challenge", "push", TRIAGE, "--json", cwd=tmp_path).stdout)
    assert (pushed["slug"], pushed["version"], pushed["case_count"], pushed["public_case_count"]) == (
        "support-triage",
        1,
        30,
        24,
    )
    elsewhere = versalist(
        "challenge", "push", TRIAGE, cwd=tmp_path, VERSALIST_BASE_URL=f"http://127.0.0.1:{free_port()}"
    )
    assert "No API key" in elsewhere.stderr


def test_push_a_bare_table(account, tmp_path):
    table = tmp_path / "sums.csv"

    def push(content, *options):
        table.write_text(content)
        return account.cli(
            "challenge", "push", table, "--slug", "sums", "--input", "Sum", "--expected", "total", *options
        )

    failed = push("Sum;Total\n1+1;2\n2+2;four\n", "--scorer", "numeric")
    assert (failed.returncode, "sums.csv: Line 3" in failed.stderr, account.get("/api/challenges")["total"]) == (
        1,
        True,
        0,
    )
    assert "sums version 1: 2 cases" in push("Sum;Total;Private\n1+1;2;\n2+2;4;yes\n").stdout
    assert account.get("/api/challenges/sums")["dimensions"][0]["scorer"]["kind"] == "numeric"
    assert "--confirm" in push("Sum;Total\n1+1;2\n").stderr
    assert "sums version 2: 1 case" in push("Sum;Total\n1+1;2\n", "--confirm").stdout
    push("Sum;Total\n1+1;2\n", "--scorer", "contains")
    assert "keeps the rubric" in push("Sum;Total\n1+2;3\n").stderr
    assert account.get("/api/challenges/sums")["dimensions"][0]["scorer"]["kind"] == "contains"
    paragraphs = "Sum;Total\n1+2;" + "It is three, as any child could tell you. " * 4
    assert "Settle it with --scorer judge --judge-model MODEL" in push(paragraphs).stderr
    push(paragraphs, "--scorer", "judge", "--judge-model", "mine")
    assert "keeps the rubric" in push(paragraphs + "Truly.").stderr
