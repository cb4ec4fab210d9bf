"""A real SMTP server on loopback, with or without TLS and a password."""

import email
import email.policy
import socket
import ssl

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class MailServer:
    def __init__(self, scheme="smtp", certificate=None, password=None):
        """`certificate` is one of trustme's. With a `password`, it takes no mail before a sign-in."""
        self.received, self.passwords_tried, self.is_down, self.password = [], [], False, password
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if certificate else None
        if certificate:
            certificate.configure_cert(tls)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        starts_tls = scheme == "smtp+starttls"
        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            server_hostname="localhost",
            ssl_context=None if starts_tls else tls,
            tls_context=tls if starts_tls else None,
            require_starttls=starts_tls,
            auth_require_tls=starts_tls,
            authenticator=self._authenticate,
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.passwords_tried.append(given.password.decode())
        return AuthResult(success=given.password.decode() == self.password, handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self.is_down:
            return "421 Not now"
        if self.password and not session.authenticated:
            return "530 Sign in first"
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
