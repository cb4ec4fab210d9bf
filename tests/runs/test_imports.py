import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.utils import timezone

from catalog.models import Case, Challenge
from runs.models import Run
from runs.reported.abandoned import end_abandoned_runs
from tests.support.needs import ROOT, sample
from tests.support.people import ok
from versalist.formats.importers.discovery import read_paths
from versalist.formats.importers.imported import ImportedRun
from versalist.formats.importers.upload_format import lines_of

FILES = ROOT / "tests" / "versalist" / "importers" / "files"


def junit(folder, name, **outcomes):
    inner = {
        "pass": "",
        "fail": '<failure message="no">Authorization: Bearer abc123DEF456ghi789JKL</failure>',
        "skip": "<skipped/>",
    }
    cases = "".join(
        f'<testcase classname="t" name="{test}">{inner[outcome]}</testcase>' for test, outcome in outcomes.items()
    )
    (folder / name).write_text(f'<testsuite name="suite">{cases}</testsuite>')
    return folder / name


def test_logs_of_one_task_land_on_one_challenge_and_compare(owner, teammate, tmp_path):
    first = junit(tmp_path, "a.xml", one="pass", two="fail", three="skip")
    second = junit(tmp_path, "b.xml", four="pass", two="pass", one="pass")
    old, new = owner.upload(first)[0].run, teammate.upload(second)[0].run
    assert (old["score_percentage"], old["source"]["skipped_count"], old["provenance_level"]) == (
        50,
        1,
        "self_reported",
    )
    assert old["challenge_id"] == new["challenge_id"]
    assert [owner.compare(old, new)[name] for name in ("wins", "ties", "candidate_only_count")] == [1, 1, 1]
    assert "abc123DEF456" not in str([list(model.objects.values()) for model in apps.get_models()])


def test_reports_of_one_name_share_a_challenge_only_if_they_share_tests(owner, tmp_path):
    projects = ["cart pay version", "login logout version", "cart pay refund version", "login logout"]
    landed = [
        owner.upload(junit(tmp_path, "a.xml", **dict.fromkeys(tests.split(), "pass")))[0].run["challenge_id"]
        for tests in projects
    ]
    assert landed[0] == landed[2] != landed[1] == landed[3]


def test_history_places_an_import_when_it_ran_and_never_in_the_future(owner, tmp_path):
    for stamp in ("2021-03-04T05:06:07", "2020-03-04T05:06:07", "2999-01-01T00:00:00"):
        (tmp_path / "a.xml").write_text(f'<testsuite name="s" timestamp="{stamp}"><testcase name="t"/></testsuite>')
        owner.upload(tmp_path / "a.xml")
    listed = ok(owner.get("/api/episodes"))["items"]
    assert [run["created_at"][:4] for run in listed] == [str(timezone.now().year), "2021", "2020"]
    page = owner.page("/episodes", since="2021-03-04", until="2021-03-04")
    assert [run["id"] in page for run in listed] == [False, True, False]


def test_a_harbor_folder_after_its_job_file_replaces_its_run_with_a_fuller_one(owner, tmp_path):
    job_file = Path(shutil.copy(FILES / "harbor" / "result.json", tmp_path))
    folder = Path(shutil.make_archive(tmp_path / "job", "zip", FILES / "harbor"))
    runs = [owner.upload(path)[-1].run for path in (job_file, folder, folder, job_file)]
    assert [run["created"] for run in runs] == [True, True, False, False]
    listed = ok(owner.get("/api/episodes"))["items"]
    assert sorted(run["label"] for run in listed) == ["oracle", "shell-agent"]
    assert runs[1]["id"] == runs[3]["id"] and str(runs[1]["id"]) in [run["id"] for run in listed]
    assert any(trial["trajectory"] for step in owner.episode(runs[1]["id"])["steps"] for trial in step["trials"])


def test_importing_again_changes_nothing(owner, tmp_path):
    file = junit(tmp_path, "a.xml", one="pass")
    first = owner.upload(file)[0].run
    before = [list(model.objects.values()) for model in apps.get_models()]
    assert owner.upload(file.rename(tmp_path / "renamed.xml"))[0].run == first | {"created": False}
    assert [list(model.objects.values()) for model in apps.get_models()] == before


def test_an_import_never_changes_an_authored_challenge_nor_the_reverse(runner, tmp_path):
    authored = runner.challenge(slug="junit-suite")
    run = runner.upload(junit(tmp_path, "a.xml", one="pass"))[0].run
    assert ok(runner.get("/api/challenges/junit-suite"))["version_id"] == authored["version_id"]
    imported = ok(runner.get(f"/api/challenges/{run['challenge_id']}"))
    push = {
        "slug": imported["slug"],
        "dimensions": [{"id": "d", "scorer": {"kind": "exact"}}],
        "cases": [{"input": "a", "expected": "a"}],
    }
    assert [runner.post("/api/challenges", push).status_code, runner.request_run(imported).status_code] == [403, 403]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: lines[:-1], "header says 2"),
        (lambda lines: lines[:2], "ends before all its cases"),
        (lambda lines: [*lines[:-1], lines[-1][:20]], "not valid JSON"),
        (
            lambda lines: [*lines[:-1], json.dumps(json.loads(lines[-1]) | {"score": float("nan")}).encode()],
            "Record 5 of the import: score",
        ),
        (lambda lines: [*lines[:-1], json.dumps(json.loads(lines[-1]) | {"position": 2}).encode()], "position"),
    ],
)
def test_an_import_that_does_not_arrive_whole_leaves_nothing(owner, tmp_path, monkeypatch, change, cause):
    monkeypatch.setattr("runs.reported.imports.BATCH_TRIALS", 1)
    ((_, run),) = read_paths([junit(tmp_path, "a.xml", one="pass", two="fail")])
    response = owner.post("/api/v1/imports", b"".join(change(list(lines_of(run, "workspace")))))
    assert (response.status_code, cause in response.text) == (400, True), response.text
    assert [model.objects.count() for model in (Run, Challenge, Case)] == [0, 0, 0]


def test_an_import_whose_server_died_is_removed(owner, tmp_path):
    owner.upload(junit(tmp_path, "a.xml", one="pass"))
    Run.objects.update(status="running", awaits_results=True, lease_expires_at=timezone.now() - timedelta(seconds=1))
    end_abandoned_runs()
    assert owner.upload(tmp_path / "a.xml")[0].run["created"]


def test_every_fixture_is_stored_as_it_was_read(owner):
    runs = [content for _, content in read_paths([FILES]) if isinstance(content, ImportedRun)]
    assert {run.tool for run in runs} >= {"inspect", "promptfoo", "harbor"}
    for read in runs:
        stored = owner.episode(ok(owner.post("/api/v1/imports", b"".join(lines_of(read, "private"))))["id"])
        assert sorted(trial["status"] for step in stored["steps"] for trial in step["trials"]) == sorted(
            t.status for t in read.trials
        )
        owner.page(f"/runs/{stored['id']}", step=1)


@pytest.mark.parametrize(
    ("name", "scores", "tokens"),
    [
        ("inspect/popularity_gpt-5.eval", [52], 35_199),
        ("inspect/popularity_gemini-2.5-pro.eval", [66], 68_456),
        ("inspect/popularity_5-epochs_claude-sonnet-4.eval", [66], 3_160),
        ("inspect/popularity_cancelled.json", [66.7], 198),
        ("inspect/browser_tool-calls.json", [100], 15_516),
        ("inspect/retry_zstd.eval", [None], None),
        ("promptfoo/riddles_two-providers_v3.json", [58.3, 70.8], ...),
        ("promptfoo/translate_two-prompts_v3.json", [100, 100], ...),
        ("promptfoo/retrieval_three-providers_v2.json", [50, 53.8, 54], ...),
        ("harbor/terminal-bench-1_results.json", [...], 8_846_643 + 705_753),
        ("junit/pytest.xml", [75], None),
        ("junit/jest.xml", [20], None),
        ("junit/unittest.xml", [66.7], None),
        ("junit/java-pulsar.xml", [99.9], None),
    ],
)
def test_public_samples(owner, name, scores, tokens):
    runs = [result.run for result in owner.upload(sample(name))]
    ours = [
        run["partial_score_percentage"] if run["score_percentage"] is None else run["score_percentage"] for run in runs
    ]
    assert scores in (ours, [...])
    assert tokens in (owner.trace(runs[0]["id"])["summary"]["total_tokens"], ...)
    for part in ("?step=1", "/trace", "/export.csv"):
        owner.page(f"/runs/{runs[0]['id']}{part}")


def test_the_tools_own_headline_stands_beside_ours_where_they_differ(owner):
    differing, agreeing = (
        owner.upload(sample(name))[0].run
        for name in ("harbor/terminal-bench-1_results.json", "inspect/popularity_gpt-5.eval")
    )
    assert (differing["void_trial_count"], differing["source"]["headline_percentage"]) == (7, 13.125)
    assert ["itself reports" in owner.page(f"/runs/{run['id']}") for run in (differing, agreeing)] == [True, False]


def test_the_two_popularity_logs(owner):
    old, new = (
        result.run
        for result in owner.upload(
            sample("inspect/popularity_gpt-5.eval"), sample("inspect/popularity_gemini-2.5-pro.eval")
        )
    )
    comparison = owner.compare(old, new)
    assert [comparison[name] for name in ("verdict", "delta", "wins", "losses", "ties")] == ["improved", 14, 15, 1, 84]
    assert comparison["p_value"] == pytest.approx(17 / 2**16)


def test_a_private_import_is_not_announced(owner, admin, tmp_path):
    run = owner.upload(junit(tmp_path, "a.xml", one="pass"), visibility="private")[0].run
    assert [ok(each.get("/api/challenges"))["total"] for each in (owner, admin)] == [1, 0]
    assert admin.get(f"/api/challenges/{run['challenge_id']}").status_code == 404
    log = admin.page("/company/audit", format="csv")
    assert "challenge.saved" in log
    assert ok(owner.get("/api/challenges"))["items"][0]["slug"] not in log


@pytest.mark.parametrize("scores", [(6, 5), (7, -2)])
def test_runs_whose_ranges_were_guessed_differently_do_not_compare(owner, tmp_path, scores):
    runs = []
    for score in scores:
        samples = [{"id": 1, "epoch": 1, "input": "q", "target": "", "scores": {"judge": {"value": score}}}]
        log = {
            "version": 2,
            "status": "success",
            "eval": {"task": "t", "model": "m", "task_id": str(score)},
            "samples": samples,
        }
        (tmp_path / "log.json").write_text(json.dumps(log))
        runs.append(owner.upload(tmp_path / "log.json")[0].run)
    assert owner.compare(*runs)["verdict"] == "incomparable"


def test_a_key_tells_a_teammate_nothing_of_an_input(owner, teammate):
    run = owner.upload(sample("promptfoo/translate_two-prompts_v3.json"))[0].run
    assert ["Hello world" in each.page(f"/runs/{run['id']}/export.csv") for each in (owner, teammate)] == [True, False]
