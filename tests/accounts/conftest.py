import pytest

from tests.support.mail_server import MailServer


@pytest.fixture
def post(settings):
    with MailServer() as server:
        settings.SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server
