"""The real CLI and the official MCP client, against a real server."""

import asyncio
import json
import os
import sys
import uuid

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.cli import clean_environment, versalist
from tests.support.governance import API
from tests.support.people import echo_cases
from tests.support.server import wait_for

pytestmark = pytest.mark.once

BINARY = bytes(range(256))


@pytest.fixture
def vskill(account, tmp_path):
    def run(*arguments, fails=None, key=account.key):
        variables = {"VERSALIST_BASE_URL": account.server.url, "VERSALIST_API_KEY": key}
        done = versalist("skill", *arguments, "--json", cwd=tmp_path, **variables)
        assert done.returncode == (1 if fails else 0), done.stderr
        reply = json.loads(done.stdout)
        assert reply.get("error", {}).get("code") == fails
        return reply | {"said": done.stderr}

    return run


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "source" / f"s-{uuid.uuid4().hex[:8]}"
    (made / "scripts").mkdir(parents=True)
    (made / "SKILL.md").write_bytes(f"---\r\nname: {made.name}\r\ndescription: Sorts tickets\r\n---\r\nSört.".encode())
    (made / "logo.png").write_bytes(BINARY)
    (made / "scripts/run.sh").write_text("echo hi\n")
    (made / "scripts/run.sh").chmod(0o755)
    return made


def append(path, text):
    path.write_bytes(path.read_bytes() + text.encode())


def test_a_released_skill_takes_suggestions_and_no_pushes(vskill, account, model, folder):
    model.answer = lambda call: call.user if "Carefully" in call.system else "no idea"
    model_id, key = account.provider(model.url), account.key_with("read:skills", "write:skills")
    account.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
    vskill("push", folder, key=key)
    append(folder / "SKILL.md", " Carefully.")
    amendment = vskill("suggest", folder, "-m", "Fewer slips", key=key)
    frozen = {"challenge_id": account.challenge(echo_cases(6))["id"], "model_id": model_id}
    at = f"{API}/comparisons/" + account.post(f"{API}/comparisons", {"amendment_id": amendment["id"], **frozen})["id"]
    wait_for(lambda: account.get(at)["status"] != "running")
    decision = account.post(f"{at}/decision")
    if decision["outcome"] == "manual_review":
        account.post(f"{API}/decisions/{decision['id']}/review", {"approve": True, "reason": "Only timing"})
    account.post(f"{API}/releases", {"action": "promote", "decision_id": decision["id"]})

    pulled = vskill("pull", "--dir", folder, key=key)
    assert (pulled["version"], pulled["written"], pulled["removed"]) == (2, [], [])
    append(folder / "SKILL.md", " More.")
    assert "vskill suggest" in vskill("push", folder, "--force", key=key, fails="SKILL_RELEASED")["said"]


def test_from_push_to_suggestion(vskill, account, folder, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (folder / ".env").write_text("secret")
    (folder / "link").symlink_to(tmp_path / "secret")
    (folder / "scripts/up").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    pushed = vskill("push", folder)
    assert sorted(pushed["skipped"]) == [".env", "link", "pipe", "scripts/up"]
    assert [each["description"] for each in vskill("search", folder.name)["items"]] == ["Sorts tickets"]

    copy = tmp_path / folder.name
    assert sorted(vskill("pull", folder.name)["written"]) == ["SKILL.md", "logo.png", "scripts/run.sh"]
    assert all((copy / path).read_bytes() == (folder / path).read_bytes() for path in pushed["files"])
    assert [os.access(copy / path, os.X_OK) for path in ("scripts/run.sh", "logo.png")] == [True, False]

    append(folder / "scripts/run.sh", "echo more\n")
    assert vskill("push", folder, "-m", "More")["version"] == 2
    append(copy / "SKILL.md", " Carefully.")
    status = vskill("status", copy)
    assert (status["changes"], status["is_current"]) == ({"SKILL.md": "changed"}, False)
    vskill("push", copy, fails="SKILL_MOVED")
    assert vskill("pull", "--dir", copy)["kept"] == ["SKILL.md"]

    (copy / "extra.md").write_text("More")
    suggested = vskill("suggest", copy, "-m", "Fewer slips")
    assert (suggested["changes"], suggested["changed_files"]) == (
        {"SKILL.md": "changed", "extra.md": "added"},
        {"extra.md": "added"},
    )
    assert account.get(f"/api/v1/governance/amendments/{suggested['id']}")["proposed_content"].endswith("Carefully.")
    assert len(account.get(f"/api/skills/registry/{folder.name}/versions/3")["files"]) == 3

    assert "nothing was suggested" in vskill("suggest", folder, "-m", "Why", fails="VALIDATION_ERROR")["said"]
    append(folder / "logo.png", "x")
    assert vskill("suggest", folder, "-m", "Why")["changed_files"] == {"logo.png": "changed"}
    vskill("pull", f"{folder.name}@1", "--dir", tmp_path / "secret", fails="FILE_ERROR")


def test_anothers_public_skill_can_be_pulled_and_copied(vskill, site, folder, tmp_path):
    original = vskill("push", folder, "--visibility", "public")
    key, copy = site.account(f"other-{folder.name}").key, tmp_path / folder.name
    copy.mkdir()
    (copy / "code.py").write_text("mine")
    vskill("pull", original["id"], key=key, fails="LOCAL_CHANGES")
    (copy / "code.py").unlink()
    vskill("pull", folder.name, key=key)
    append(copy / "SKILL.md", " Mine.")
    vskill("suggest", copy, "-m", "Why", key=key, fails="FORBIDDEN")
    assert "--force" in vskill("push", copy, key=key, fails="NOT_FOUND")["said"]
    assert vskill("push", copy, "--force", key=key)["id"] != original["id"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"Plain text", "no front matter"),
        (b"---\nname: Two--Words\ndescription: x\n---\n", "name: use"),
        (b"---\nname: fine\n---\n", "description: give"),
        (b"---\nname: fine\ndescription: a: b\n---\n", "Line 3"),
        (b"\xff", "not UTF-8"),
    ],
)
def test_push_names_what_is_wrong_with_skill_md(tmp_path, text, cause):
    (tmp_path / "SKILL.md").write_bytes(text)
    done = versalist("skill", "push", "--dry-run", cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_the_official_mcp_client_calls_every_tool(vskill, account, folder, tmp_path):
    long_text = 'A "line"\x01\n' * 6_000
    (folder / "long.md").write_text(long_text)
    vskill("push", folder)

    async def talk(session):
        async def call(tool, **arguments):
            result = await session.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else json.loads(result.content[0].text)

        await session.initialize()
        tools = {tool.name: tool.annotations.read_only_hint for tool in (await session.list_tools()).tools}
        assert tools == {"search_skills": True, "get_skill": True, "report_outcome": False}
        reported = await call("report_outcome", skill=folder.name, outcome="partial", version=1, note="Slow")
        assert reported["provenance"] == "self_reported"
        (found,) = (await call("search_skills", query=folder.name))["items"]
        assert found["outcomes"]["partial"] == 1
        skill = await call("get_skill", skill=found["id"])
        assert (skill["content"][-5:], skill["files"]) == ("Sört.", ["logo.png", "long.md", "scripts/run.sh"])
        assert "binary" in (await call("get_skill", skill=folder.name, path="logo.png"))["note"]
        pages, offset = [], 0
        while offset is not None:
            page = await call("get_skill", skill=folder.name, path="long.md", offset=offset)
            pages, offset = [*pages, page["content"]], page["next_offset"]
        assert len(pages) > 1
        assert "".join(pages) == long_text
        for wrong in ({"skill": "absent"}, {"version": 9}, {"path": "../x"}, {"path": ""}):
            assert "NOT_FOUND" in await call("get_skill", **{"skill": folder.name} | wrong)
        assert "outcome" in await call("report_outcome", skill=folder.name, outcome="great")

    async def talk_read_only(session):
        await session.initialize()
        assert not (await session.call_tool("get_skill", {"skill": folder.name})).is_error
        refused = await session.call_tool("report_outcome", {"skill": folder.name, "outcome": "success"})
        assert "INSUFFICIENT_SCOPE" in refused.content[0].text

    async def connect(key, conversation):
        variables = clean_environment(tmp_path, VERSALIST_BASE_URL=account.server.url, VERSALIST_API_KEY=key)
        server = StdioServerParameters(command=sys.executable, args=["-m", "versalist", "skill", "mcp"], env=variables)
        with (tmp_path / "mcp.log").open("w") as log:
            async with stdio_client(server, errlog=log) as streams, ClientSession(*streams) as session:
                await asyncio.wait_for(conversation(session), 90)

    asyncio.run(connect(account.key, talk))
    asyncio.run(connect(account.key_with("read:skills"), talk_read_only))
