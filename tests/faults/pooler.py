"""PostgreSQL behind PgBouncer, where each transaction may get another session."""

import json
from concurrent.futures import ThreadPoolExecutor

from common.encryption import new_key
from tests.support.server import wait_for


def every_door(site):
    """Commands, requests, workers and a backup all at once, through a pooler that then crashes."""
    server, backup = site.server, site.deployment.folder / "backup"
    with site.fault() as figures, site.traffic.flowing(), ThreadPoolExecutor(8) as threads:
        run_id = site.start_run(20)
        commands = [
            threads.submit(server.cli, "admin", "backup", str(backup), "--replace"),
            threads.submit(server.cli, "doctor", "database", "keys"),
            threads.submit(server.cli, "worker", VERSALIST_ENCRYPTION_KEYS=new_key()),
        ]
        site.account.finished(run_id)
        paths = [f"/api/episodes/{run_id}/export", "/episodes"] * 20
        replies = list(threads.map(site.account.session.get, paths))
        assert {reply.status_code for reply in replies} == {200}
        assert len(json.loads(replies[0].content)["steps"]) == 20
        assert site.account.session.post("/company/export").raise_for_status().content.startswith(b"PK")
        backed_up, checked, other_keys = (each.result() for each in commands)
        assert (backed_up.returncode, checked.returncode) == (0, 0), backed_up.stderr + checked.stdout
        assert "other keys" in other_keys.stderr, other_keys.stderr
        assert not site.traffic.refusals, site.traffic.refusals
        site.deployment.pooler.kill()
        site.deployment.pooler.start()
        wait_for(lambda: site.account.api.get("/healthz").status_code == 200)
        site.wait_for_progress()
    assert "Traceback" not in site.deployment.logs
    return figures


def restore(site):
    """The pooler's idle sessions are nobody's, and a server on another machine is somebody's."""
    elsewhere, backup = site.deployment.server(), str(site.deployment.folder / "backup")
    assert "other connections" in elsewhere.cli("admin", "restore", backup, "--replace").stderr
    site.server.stop()
    restored = elsewhere.cli("admin", "restore", backup, "--replace", "--json")
    assert restored.returncode == 0, restored.stderr
    return {"rows": json.loads(restored.stdout)["rows"]}
