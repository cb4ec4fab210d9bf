"""A challenge that `evaluate` made, as teammates may push it."""

import pytest


@pytest.mark.parametrize(("private", "status"), [(False, 200), (True, 403)])
def test_a_teammate_may_repeat_the_push_unless_that_would_confirm_a_private_case(owner, teammate, private, status):
    cases = [{"input": "a", "expected": "a"}, {"input": "b", "expected": "b", "private": private}]
    body = {"slug": "shared", "dimensions": [{"id": "c", "scorer": {"kind": "exact"}}], "made_by": "evaluate"}
    assert owner.post("/api/challenges", body | {"cases": cases}).status_code == 201
    assert teammate.post("/api/challenges", body | {"cases": cases}).status_code == status
    assert teammate.post("/api/challenges", body | {"cases": cases[:1]}).status_code == 403
