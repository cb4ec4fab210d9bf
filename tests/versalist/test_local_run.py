import json
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import clean_environment, versalist
from tests.support.local import as_json, python, refusal, run_folder
from tests.support.needs import program


def test_a_run_keeps_its_record_and_logs(tmp_path):
    command = "echo answer; echo warning >&2"
    run = as_json("run", "--command", command, "--label", "baseline", cwd=tmp_path)

    folder = run_folder(tmp_path, run)
    record = json.loads((folder / "run.json").read_text())
    assert record.items() <= run.items()
    assert (record["command"], record["label"], record["timeout_seconds"]) == (command, "baseline", 900)
    assert (record["status"], record["exit_code"], record["git_revision"]) == ("completed", 0, None)
    assert isinstance(record["duration_ms"], int)
    assert (folder / "stdout.log").read_text() == "answer\n"
    assert (folder / "stderr.log").read_text() == "warning\n"
    with pytest.raises(ValueError):
        uuid.UUID(run["run_id"])


@pytest.mark.parametrize(("command", "exit_code"), [("exit 3", 3), ("no-such-agent", 127), ("kill -9 $$", 137)])
def test_a_failed_command_is_recorded(tmp_path, command, exit_code):
    run = as_json("run", "--command", command, cwd=tmp_path, exits=1)
    assert (run["status"], run["exit_code"]) == ("failed", exit_code)


def test_git_revision_is_recorded_and_records_stay_out_of_git(tmp_path):
    git = [program("git"), "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "First"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    first = as_json("run", "--command", "touch changed", cwd=tmp_path)
    second = as_json("run", "--command", "true", cwd=tmp_path)

    assert (first["git_revision"], first["git_dirty"], second["git_dirty"]) == (head, False, True)
    assert subprocess.check_output([*git, "status", "--porcelain"], text=True) == "?? changed\n"


def test_git_is_optional(tmp_path):
    assert as_json("run", "--command", "exit 0", cwd=tmp_path, PATH=str(tmp_path))["git_revision"] is None


def test_piped_input_reaches_the_command(tmp_path):
    run = as_json("run", "--command", "cat", cwd=tmp_path, stdin="question")
    assert (tmp_path / run["stdout_log"]).read_text() == "question"


def test_reopening_a_stream_does_not_empty_its_log(tmp_path):
    run = as_json("run", "--command", "echo one > /dev/stderr; echo two > /dev/stderr", cwd=tmp_path)
    assert (tmp_path / run["stderr_log"]).read_text() == "one\ntwo\n"


def test_binary_output_is_kept_exactly_and_shown_safely(tmp_path):
    result = versalist("run", "--command", r"printf 'broken \377\033[2J' >&2; exit 2", cwd=tmp_path)

    assert "exited with code 2" in result.stdout
    assert result.stderr == "broken \ufffd\ufffd[2J\n"
    assert next(tmp_path.glob(".versalist/runs/*/stderr.log")).read_bytes() == b"broken \xff\x1b[2J"


def test_large_output_is_not_held_in_memory(tmp_path):
    size = 300_000_000
    memory_of_versalist = "import psutil, sys; print(psutil.Process(int(sys.argv[1])).memory_info().rss)"
    command = f"head -c {size} /dev/zero; {python(memory_of_versalist)} $PPID >&2"
    run = as_json("run", "--command", command, cwd=tmp_path)

    log = tmp_path / run["stdout_log"]
    assert log.stat().st_size == size
    log.unlink()
    assert int((tmp_path / run["stderr_log"]).read_text()) < size / 3


def test_simultaneous_runs_have_their_own_records(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda n: as_json("run", "--command", f"echo {n}", cwd=tmp_path), range(4)))
    assert [int((tmp_path / run["stdout_log"]).read_text()) for run in runs] == [0, 1, 2, 3]


def test_a_command_that_removes_the_records_is_still_recorded(tmp_path):
    assert versalist("run", "--command", "rm -r .versalist; exit 4", cwd=tmp_path).returncode == 1
    assert json.loads(next(tmp_path.glob(".versalist/runs/*/run.json")).read_text())["exit_code"] == 4


@pytest.mark.parametrize("timeout", ["0", "-1", "86401", "nan", "inf", "soon"])
def test_a_timeout_out_of_range_is_refused(tmp_path, timeout):
    assert "86,400" in refusal("run", "--command", "true", "--timeout", timeout, cwd=tmp_path)["message"]
    assert not (tmp_path / ".versalist").exists()


def test_the_longest_timeout_is_accepted(tmp_path):
    assert as_json("run", "--command", "true", "--timeout", 86400, cwd=tmp_path)["timeout_seconds"] == 86400


def test_an_unusable_folder_is_a_clear_error(tmp_path):
    (tmp_path / ".versalist").write_text("")
    assert refusal("run", "--command", "true", cwd=tmp_path)["code"] == "STORAGE_ERROR"


def test_local_commands_load_neither_server_nor_network_libraries(tmp_path):
    script = """
import sys
from versalist.client.cli.main import main
assert main(["run", "--command", "true"]) == 0
assert main(["evaluate", "--command", "true"]) == 0
assert main(["compare", "--baseline", "latest", "--candidate", "latest"]) == 0
print({"django", "pydantic", "httpx2", "http"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=clean_environment(tmp_path))
    assert output.splitlines()[-1] == b"set()"
