import base64
import contextlib
import select
import socket
from socketserver import StreamRequestHandler, ThreadingTCPServer

import httpcore2
import pytest

from tests.support.loopback import Loopback
from tests.support.people import ok
from versalist.errors import Invalid
from versalist.providers.addresses import AddressPolicy, AddressRefused, Route
from versalist_site.config import environment

PUBLIC = "1.2.3.4"


class Proxy(Loopback, ThreadingTCPServer):
    """Notes where it is asked to connect, and always connects to the test's model."""

    def __init__(self, model):
        self.model_port, self.status, self.targets, self.headers = model.port, 200, [], ""
        super().__init__(_Tunnel)


class _Tunnel(StreamRequestHandler):
    def handle(self):
        self.server.targets.append(self.rfile.readline().split()[1].decode())
        self.server.headers = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.wfile.write(b"HTTP/1.1 %d Done\r\n\r\n" % self.server.status)
        with socket.create_connection(("127.0.0.1", self.server.model_port)) as model, contextlib.suppress(OSError):
            other = {self.request: model, model: self.request}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65_536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(model, settings, monkeypatch):
    connect = httpcore2.AnyIOBackend.connect_tcp

    async def only_loopback(self, host, *args, **options):
        assert host == "127.0.0.1"
        return await connect(self, host, *args, **options)

    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", only_loopback)
    with Proxy(model) as server:
        settings.PROVIDER_PROXY, settings.ALLOWED_ENDPOINTS = f"http://me:p%40ss@127.0.0.1:{server.port}", ()
        yield server


def try_it(owner, model, url="http://models.test/v1"):
    return ok(owner.post(f"/api/v1/integrations/{owner.provider(model, base_url=url)['id']}/test"))


def test_the_proxy_is_asked_for_the_address_that_was_checked(owner, model, proxy, dns):
    dns["models.test"] = [PUBLIC]
    assert try_it(owner, model)["ok"]
    assert owner.run(owner.challenge())["score_percentage"] == 100
    assert (set(proxy.targets), base64.b64encode(b"me:p@ss").decode() in proxy.headers) == ({f"{PUBLIC}:80"}, True)
    headers = model.calls[-1].headers
    assert (headers["host"], "proxy-authorization" in headers, "sk-test" in proxy.headers) == (
        "models.test",
        False,
        False,
    )


@pytest.mark.parametrize(("addresses", "words"), [(["127.0.0.1"], "not a public address"), ([], "cannot be checked")])
def test_the_address_rule_holds_behind_a_proxy(owner, model, proxy, dns, addresses, words):
    owner.provider(model, base_url=f"http://models.test:{model.port}/v1")
    dns["models.test"] = addresses
    assert (words in owner.run(owner.challenge())["error_message"], proxy.targets, model.calls) == (True, [], [])


def test_a_listed_name_needs_no_look_up_and_a_private_address_no_proxy(owner, model, proxy, settings):
    settings.ALLOWED_ENDPOINTS = ("models.test", "127.0.0.1")
    assert try_it(owner, model)["ok"]
    assert try_it(owner, model, model.url)["ok"]
    assert proxy.targets == ["models.test:80"]


def test_a_providers_own_name_is_left_to_the_proxy(dns):
    policy = AddressPolicy(proxy="http://proxy.test")
    assert policy.route("api.openai.com", 443) == Route(["api.openai.com"], policy.proxy)
    for host, port in [("api.openai.com", 22), ("mine.openai.azure.com", 443), ("localhost", 443)]:
        with pytest.raises(AddressRefused):
            policy.route(host, port)


@pytest.mark.parametrize(("status", "words"), [(407, "proxy refused"), (502, "proxy answered HTTP 502")])
def test_a_proxy_that_refuses_says_so_without_its_password(owner, model, proxy, dns, status, words):
    dns["models.test"], proxy.status = [PUBLIC], status
    message = try_it(owner, model)["message"]
    assert (words in message, "ss@" in message, model.calls) == (True, False, [])


@pytest.mark.parametrize("written", ["proxy:3128", "socks5://proxy", "http://proxy:port", "http://proxy/path"])
def test_a_bad_setting_names_the_variable(monkeypatch, written):
    monkeypatch.setenv("VERSALIST_PROVIDER_PROXY", written)
    with pytest.raises(Invalid, match="VERSALIST_PROVIDER_PROXY must look like"):
        environment.proxy("VERSALIST_PROVIDER_PROXY")
