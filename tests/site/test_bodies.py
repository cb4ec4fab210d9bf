"""Bodies with no declared length, which only a real server can be sent."""

import gc
import json

import pytest

pytestmark = pytest.mark.once

JSON = {"content-type": "application/json"}


def test_a_chunked_body_is_read_and_held_to_its_limit(account):
    body = json.dumps({"slug": "chunked", "content": "Repeat it."}).encode()
    stored = account.api.post("/api/skills/registry", content=iter([body[:9], body[9:]]), headers=JSON)
    large = account.api.post("/api/episodes", content=iter([b" " * 65_536, b"{}"]), headers=JSON)
    assert (stored.status_code, large.status_code) == (201, 413)
    assert "65,536 bytes" in large.json()["error"]["message"]
    form = {"content-type": "multipart/form-data; boundary=a"}
    assert account.session.post("/import", content=iter([b"--a--"]), headers=form).status_code == 411


def test_a_large_refused_body_is_not_left_for_the_collector(owner):
    gc.collect()
    gc.disable()
    try:
        assert owner.post("/api/challenges", {"slug": "a", "brief": "a" * 5_000_001}).status_code == 400
        left = gc.get_referents(*gc.get_objects())
    finally:
        gc.enable()
    assert not any(type(each) is str and len(each) > 5_000_000 for each in left)
