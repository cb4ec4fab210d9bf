"""Mail over STARTTLS and SMTPS, from the operator's variables to a real SMTP server."""

import subprocess
import sys
from urllib.parse import quote

import pytest
import trustme

from tests.support.cli import clean_environment
from tests.support.mail_server import MailServer
from tests.support.server import PASSWORD

pytestmark = [pytest.mark.once, pytest.mark.database]

SMTP_PASSWORD = "p@ss:w/rd#%"
# In one process, since starting it is most of the cost: a notice is queued, and sent to each port in turn.
SEND = f"""
import sys
from versalist_site.server.startup import start_django
start_django()
from django.conf import settings
from accounts.mail import notices, sending
from accounts.models import Notice, User
from accounts.users import create_user
from versalist.errors import Refusal
from versalist_site.maintenance import doctor

notices.notify_of_approval(create_user(email="new@example.com", password={PASSWORD!r}))
for settings.EMAIL_PORT in map(int, sys.argv[1:]):
    User.objects.update(mailed_at=None)
    sending.send_due_mail()
    try:
        print(Notice.objects.count(), doctor.mail())
    except Refusal as refusal:
        print(Notice.objects.count(), refusal)
"""


@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_mail_waits_for_a_trusted_server_that_takes_the_password(new_server, tmp_path, scheme):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    trusted = authority.issue_cert("127.0.0.1")
    with (
        MailServer(scheme, trustme.CA().issue_cert("127.0.0.1"), SMTP_PASSWORD) as untrusted,
        MailServer(scheme, authority.issue_cert("another.test"), SMTP_PASSWORD) as misnamed,
        MailServer("smtp", None, SMTP_PASSWORD) as plain,
        MailServer(scheme, trusted, "another password") as refusing,
        MailServer(scheme, trusted, SMTP_PASSWORD) as right,
    ):
        servers = (untrusted, misnamed, plain, refusing, right)
        site = new_server(
            VERSALIST_SMTP_URL=f"{scheme}://me%40example.com:{quote(SMTP_PASSWORD, safe='')}@127.0.0.1:{right.port}",
            VERSALIST_MAIL_FROM="Évals <evals@example.com>",
            SSL_CERT_FILE=str(tmp_path / "authority.pem"),
        )
        command = [sys.executable, "-c", SEND, *(str(each.port) for each in servers)]
        environment = clean_environment(tmp_path, **site.variables)
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    said = done.stdout.splitlines()
    assert [line[0] for line in said] == list("11110")
    causes = (
        "certificate is not trusted",
        "certificate is not trusted",
        "Check the scheme",
        "the password (535)",
        "signed in",
    )
    assert [cause for cause, line in zip(causes, said, strict=True) if cause not in line] == [], said
    assert [bool(each.passwords_tried) for each in servers] == [False, False, False, True, True]
    assert [len(each.received) for each in servers] == [0, 0, 0, 0, 1]
    assert (right.received[0]["From"], right.received[0]["To"]) == ("Évals <evals@example.com>", "new@example.com")
    assert (done.stderr.count("was not sent"), SMTP_PASSWORD in done.stdout + done.stderr) == (4, False)
