from ipaddress import ip_address

import pytest

from catalog.models import Credential
from common.encryption import new_key
from tests.support.model_server import ModelServer, Raw, failure
from tests.support.people import Person, error_of, ok
from versalist.providers.addresses import AddressPolicy, AddressRefused, is_public

PATH = "/api/v1/integrations"


def custom(url, **fields):
    return {"provider": "custom", "name": "local", "base_url": url, "models": ["echo"], **fields}


def try_it(person, provider):
    return ok(person.post(f"{PATH}/{provider['id']}/test"))


@pytest.fixture
def no_allow_list(settings):
    settings.ALLOWED_ENDPOINTS = ()


def test_a_key_is_encrypted_and_never_shown(owner, admin, teammate, model):
    provider = owner.provider(model, api_key="sk-very-secret")
    assert try_it(owner, provider)["ok"]
    assert model.calls[0].headers["authorization"] == "Bearer sk-very-secret"
    seen = [str(list(Credential.objects.values())), owner.page(f"/profile/integrations/{provider['id']}")]
    seen += [person.page(path) for person in (owner, admin) for path in (PATH, "/profile/integrations")]
    assert not any("very-secret" in text for text in seen)
    assert model.url in admin.page("/profile/integrations")
    assert ok(teammate.get(PATH))["items"] == []
    assert admin.post(f"{PATH}/{provider['id']}/test").status_code == 403


def test_a_failed_test_says_why_without_the_key(owner, model):
    model.answer = lambda call: failure(401, "Incorrect key sk-test")
    result = try_it(owner, owner.provider(model))
    assert result == {"ok": False, "message": "The provider rejected the key (HTTP 401). Incorrect key [key]"}


def test_a_stored_key_does_not_follow_a_new_address(owner, model):
    provider = owner.provider(model)
    ok(owner.post(PATH, custom(model.url, models=["other"])))
    try_it(owner, provider)
    assert (model.calls[0].model, model.calls[0].headers["authorization"]) == ("other", "Bearer sk-test")
    assert "enter the key again" in owner.post(PATH, custom(model.url + "/elsewhere")).text


def test_a_key_that_cannot_be_decrypted_says_so(owner, model, monkeypatch):
    provider = owner.provider(model)
    monkeypatch.setenv("VERSALIST_ENCRYPTION_KEYS", new_key())
    assert "Enter it again" in owner.post(f"{PATH}/{provider['id']}/test").text


@pytest.mark.parametrize("provider", ["custom", "anthropic"])
def test_the_servers_own_environment_is_not_sent(owner, model, monkeypatch, provider):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "operators-own")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "x-gateway: operators-own\nAuthorization: operators-own\nX-Api-Key: operators-own")
    try_it(owner, owner.provider(model, provider=provider, api_key="" if provider == "custom" else "mine"))
    assert "operators-own" not in str(model.calls[0].headers)


def test_only_an_admin_shares_a_provider(owner, admin, model):
    assert owner.post(PATH, custom(model.url, shared=True)).status_code == 403
    shared = admin.provider(model, shared=True)
    assert try_it(owner, shared)["ok"]
    assert owner.client.delete(f"{PATH}/{shared['id']}").status_code == 403
    assert admin.client.delete(f"{PATH}/{shared['id']}").status_code == 204


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"base_url": "file:///etc"}, "must look like"),
        ({"base_url": "http://host:port/"}, "must look like"),
        ({"base_url": "https://me:secret@models.test/v1"}, "password or a query"),
        ({"provider": "azure", "base_url": None}, "angle brackets"),
        ({"provider": "openai", "base_url": None}, "needs an API key"),
        ({"provider": "other"}, "must be one of"),
        ({"api_key": "two\nlines"}, "line break"),
    ],
)
def test_a_bad_provider_names_its_cause(owner, fields, cause):
    response = owner.post(PATH, custom("https://models.test/v1") | fields)
    assert (response.status_code, cause in response.text) == (400, True)


def test_a_non_public_address_needs_a_site_admin(no_allow_list, admin, model):
    assert error_of(admin.post(PATH, custom(model.url))) == (400, "ENDPOINT_NOT_ALLOWED")
    operator = Person("operator", site_admin=True)
    assert try_it(operator, operator.provider(model))["ok"]


def test_the_address_really_dialled_is_checked(no_allow_list, owner, model, dns):
    provider = ok(owner.post(PATH, custom(f"http://models.test:{model.server_port}/v1")))
    dns["models.test"] = ["127.0.0.1"]
    assert "not a public address" in try_it(owner, provider)["message"]
    run = owner.run(owner.challenge())
    assert (run["status"], run["steps"][0]["failure_cause"], model.calls) == ("failed", "policy_denied", [])


def test_an_allowed_name_is_dialled_at_the_address_that_was_checked(settings, owner, model, dns):
    settings.ALLOWED_ENDPOINTS, dns["models.test"] = (f"models.test:{model.server_port}",), ["127.0.0.1"]
    assert try_it(owner, ok(owner.post(PATH, custom(f"http://models.test:{model.server_port}/v1"))))["ok"]
    assert model.calls[0].headers["host"] == f"models.test:{model.server_port}"
    assert owner.post(PATH, custom("http://models.test:1/v1", name="other-port")).status_code == 400


def test_no_redirect_is_followed(owner, model):
    elsewhere = ModelServer()
    model.answer = lambda call: Raw(status=307, headers={"location": f"{elsewhere.url}/chat/completions"})
    result = try_it(owner, owner.provider(model))
    elsewhere.stop()
    assert ("redirects are not followed" in result["message"], elsewhere.calls) == (True, [])


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.100 224.0.0.1 "  # noqa: SIM905
    "::1 :: fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::".split(),
)
def test_addresses_that_are_not_public(address):
    assert not is_public(ip_address(address))


def test_every_address_of_a_name_must_be_allowed(dns):
    dns.update({"public.test": ["1.2.3.4", "2600::1"], "mixed.test": ["1.2.3.4", "10.0.0.1"]})
    assert AddressPolicy().addresses_to_dial("public.test", 443) == dns["public.test"]
    assert AddressPolicy(allowed=("10.0.0.0/8",)).addresses_to_dial("mixed.test", 443) == dns["mixed.test"]
    with pytest.raises(AddressRefused):
        AddressPolicy().addresses_to_dial("mixed.test", 443)
