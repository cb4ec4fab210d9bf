"""Runs a released Versalist, and keeps what it stores and answers, for the tests of every later release.

    python -m tests.released.make_installation CHECKOUT
    .ci/with-postgres python -m tests.released.make_installation CHECKOUT

CHECKOUT is a clean checkout of the released commit, installed in its own `.venv`. Run both lines once for each release,
and never again: what they wrote is the evidence. An archive holds:

    data/                   the data folder: the keys and, on SQLite, the database and the queue
    postgresql.sql          on PostgreSQL, the database with its queue
    backup                  made just before the jobs were queued
    .versalist/             two local runs, evaluated
    facts.json              the commit, the credentials, and the ids of what `sample_work.py` made
    replies.json            the server's reply to each read, by reader and path
    replies-at-backup.json  the same, as the backup was made
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.released import replies
from tests.released.installation import ARCHIVES
from tests.released.migration_digests import RECORDED
from tests.released.provider import stored_provider
from tests.released.sample_work import GOVERNANCE, SampleWork
from tests.support.cli import clean_environment
from tests.support.databases import scratch_database
from tests.support.server import Server
from tests.support.sql import sql

# Never contacted. It gives the database the tables of single sign-on.
SIGN_ON = {
    "VERSALIST_OIDC_ISSUER": "http://127.0.0.1:1",
    "VERSALIST_OIDC_CLIENT_ID": "id",
    "VERSALIST_OIDC_CLIENT_SECRET": "secret",
}


class ReleasedServer(Server):
    """The server and the CLI of another checkout."""

    def __init__(self, checkout, home, **variables):
        self.python = checkout / ".venv" / "bin" / "python"
        variables |= {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
        super().__init__(home, command=(self.python, "-m", "versalist"), **variables)

    def run_python(self, *arguments, stdin="", **variables):
        environment = clean_environment(self.home, **(self.variables | variables))
        options = {"cwd": self.home, "env": environment, "input": stdin, "capture_output": True, "text": True}
        result = subprocess.run([self.python, *arguments], **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def cli(self, *arguments, **options):
        return self.run_python("-m", "versalist", *arguments, **options)


def paths_to_read(work):
    """By reader."""
    ids, runs = work.ids, work.ids["runs"]
    paths = ["/api/v1/me", "/api/challenges", "/api/challenges/public", "/api/user/submissions", "/api/skills/registry"]
    paths += ["/api/episodes?limit=100", "/api/v1/corpus/rollouts?limit=100", "/api/v1/corpus/failures"]
    paths += ["/api/v1/models/approvals", *(f"{GOVERNANCE}/{name}" for name in ("findings", "metrics", "signing-keys"))]
    for kind, route in {
        "environments": "/api/v1/environments",
        "sweeps": "/api/v1/corpus/sweeps",
        **{kind: f"{GOVERNANCE}/{kind}" for kind in ("amendments", "comparisons", "releases")},
    }.items():
        paths += [route, *(f"{route}/{each}" for each in ids[kind].values())]
    paths += [f"{GOVERNANCE}/amendments/{each}/export" for each in ids["amendments"].values()]
    for each in ids["challenges"].values():
        path = f"/api/challenges/{each}"
        paths += [path, f"{path}/markdown", f"{path}/submissions", f"{path}/run-options"]
        for number in range(1, work.owner.get(path)["version"] + 1):
            paths += [f"{path}/gold-items?version={number}", f"{path}/leaderboard?version={number}"]
    for slug in ids["skills"]:
        path = f"/api/skills/registry/{slug}"
        paths += [path, f"{path}/outcomes"]
        for version in work.owner.get(path)["versions"]:
            paths += [f"{path}/versions/{version['version']}{part}" for part in ("", "/files")]
    for each in runs.values():
        paths += [f"/api/episodes/{each}{part}" for part in ("", "/trace", "/export", "/export?format=csv")]
        paths += [f"/api/v1/corpus/rollouts/{each}"]
    for route in ("/api/v1/runs", "/api/v1/local-runs"):
        paths += [route, f"{route}/{runs['protocol']}"]
    paths += [f"/api/v1/environments/runs/{runs[name]}" for name in ("swept", "background") if name in runs]
    for baseline, candidate in (("first", "promoted candidate"), ("flaky", "retry"), ("void", "retry")):
        paths += [f"/api/episodes/compare?baseline={runs[baseline]}&candidate={runs[candidate]}"]
    in_session = ["/api/v1/integrations", "/api/v1/corpus/payload-policy"]
    in_session += [f"/api/v1/corpus/payloads/{ids['payloads']['first']}"]
    public = (runs["flaky"], runs["first"], ids["challenges"]["capitals"], "/public", "/geography")
    signed_out = [path for path in paths if any(part in path for part in public)]
    return {
        "owner": paths,
        "owner's session": in_session,
        "viewer": paths,
        "narrow key": ["/api/v1/me", "/api/challenges", "/api/episodes", f"{GOVERNANCE}/releases"],
        "signed out": signed_out,
    }


def record(work, facts):
    readers = replies.clients(work.server.url, facts)
    recorded = {
        reader: {path: replies.read(readers[reader], path) for path in paths}
        for reader, paths in paths_to_read(work).items()
    }
    answered = [path for each in recorded.values() for path, reply in each.items() if reply["status"] == 200]
    for route, methods in work.owner.get("/api/openapi.json")["paths"].items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", route) + r"(\?.*)?"
        assert "get" not in methods or any(re.fullmatch(pattern, path) for path in answered), f"Also read {route}"
    return recorded


def record_locally(server):
    run_ids = []
    for label, score in (("baseline", "40"), ("candidate", "72.5")):
        run = server.cli("run", "--command", f"echo {label}", "--label", label, "--json")
        run_ids.append(json.loads(run.stdout)["run_id"])
        server.cli("evaluate", "--command", 'cat "$VERSALIST_RUN_STDOUT"', "--score", score)
    command = ["compare", "--baseline", run_ids[0], "--candidate", run_ids[1], "--json"]
    return {"command": command, "printed": json.loads(server.cli(*command).stdout)}


def fill(server, model):
    """Returns the archive's JSON files, by name."""
    with server:
        work = SampleWork(server, model)
        work.finished_work()
    # No setting allows this long, and the tests must use the payloads, the session and the invite for years.
    sql(server, "UPDATE corpus_payload SET expires_at = '2999-01-01 00:00:00'")
    sql(server, "UPDATE django_session SET expire_date = '2999-01-01 00:00:00'")
    sql(server, "UPDATE accounts_invite SET expires_at = '2999-01-01 00:00:00'")
    facts = {
        "email": work.owner.email,
        "api_key": work.owner.key,
        "session_cookie": work.owner.session.cookies["sessionid"],
        "viewer_api_key": work.viewer.key,
        "narrow_api_key": work.narrow_key,
        "two_factor": {"email": work.reviewer.email, "secret": work.two_factor_secret},
        "invite": work.invite,
        "last_pushes": work.last_pushes,
        "local_comparison": record_locally(server),
        **work.ids,
    }
    server.command.append("--no-worker")
    with server:
        at_backup = record(work, facts)
        facts["audit_log"] = replies.read(work.owner.session, "/company/audit?format=csv")["body"]
        facts["public_keys"] = work.owner.session.get("/governance/signing-keys.pem").text
        server.cli("admin", "backup", "backup")
        facts["queued_scores"] = work.queued_work()
        at_end = record(work, facts)
    assert "Traceback" not in server.log, server.log
    return {"facts.json": facts, "replies.json": at_end, "replies-at-backup.json": at_backup}


def store_database(server):
    """Returns the names of the files that hold it."""
    if url := server.variables.get("DATABASE_URL"):
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", "--no-privileges", url])
        # Without these two lines, which only psql knows, any client can load it.
        (server.home / "postgresql.sql").write_bytes(re.sub(rb"(?m)^\\(un)?restrict \w+$", b"", dump))
        return ["postgresql.sql"]
    with_journals = (server.home / "data").glob("*.sqlite3*")
    return sorted(f"data/{file.name}" for file in with_journals if not file.name.endswith("-shm"))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(checkout):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", checkout, *arguments], text=True).strip()

    assert not git("status", "--porcelain"), "The checkout has changes, so it is not the release."
    with tempfile.TemporaryDirectory() as folder, scratch_database() as database, stored_provider() as model:
        home = Path(folder)
        server = ReleasedServer(checkout, home, **SIGN_ON, **database)
        version = server.cli("--version").stdout.split()[-1]
        archive = ARCHIVES / f"{version}-{'postgresql' if database else 'sqlite'}.tar.xz"
        assert not archive.exists(), f"{archive.name} exists, and is never made again."
        files = fill(server, model)
        files["facts.json"]["commit"] = git("rev-parse", "HEAD")
        for name, content in files.items():
            (home / name).write_text(json.dumps(content))
        digests = server.run_python(Path(__file__).with_name("migration_digests.py")).stdout
        (RECORDED / f"{version}.json").write_text(digests)
        with tarfile.open(archive, "w:xz", preset=9) as packed:
            for name in ("data/secrets.json", *store_database(server), *files, "backup", ".versalist"):
                packed.add(home / name, name, filter=without_owner)
    print(f"Wrote {archive}, {archive.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
