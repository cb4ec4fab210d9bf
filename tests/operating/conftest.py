from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.released.installation import unpack
from tests.released.provider import stored_provider
from tests.support.databases import scratch_database
from tests.support.mail_server import MailServer
from tests.support.nginx import nginx
from tests.support.server import Account, Server, free_port


@pytest.fixture(scope="package")
def install(tmp_path_factory):
    """The first release's installation, served by this code behind nginx. On PostgreSQL, it is moved there first."""
    home, https_port, http_port = tmp_path_factory.mktemp("install"), free_port(), free_port()
    facts, url = unpack(home), f"https://localhost:{https_port}"
    with scratch_database() as database, MailServer(password="p@ss") as mail:
        server = Server(
            home,
            VERSALIST_BASE_URL=url,
            VERSALIST_METRICS_TOKEN="a-token-for-the-tests",
            VERSALIST_SMTP_URL=f"smtp://user:p%40ss@127.0.0.1:{mail.port}",
            VERSALIST_MAIL_FROM="evals@example.com",
            **database,
        )
        if database:
            moved = server.cli("admin", "move-to-postgresql")
            assert moved.returncode == 0, moved.stderr
        proxy = nginx(
            tmp_path_factory.mktemp("nginx"), https_port=https_port, http_port=http_port, server_port=server.port
        )
        with ExitStack() as running:
            # The jobs in its queue end first, so that no test counts them.
            with stored_provider():
                running.enter_context(server)
                tls = running.enter_context(proxy)
                account = Account(server, facts["email"], facts["api_key"], url=url, verify=tls)
                for name in facts["queued_scores"]:
                    account.finished(facts["runs"][name], steps_limit=0)
            yield SimpleNamespace(
                server=server, account=account, facts=facts, url=url, tls=tls, http_port=http_port, mail=mail
            )
