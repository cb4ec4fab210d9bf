"""A change covers a skill's whole folder."""

import io
import stat
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.governance import API, promote, roll_back, statement_of, verified
from tests.support.people import error_of, ok
from versalist.formats.skills.bundles import BundleFile
from versalist.utils.hashing import content_hash

pytestmark = pytest.mark.once

FILES = [BundleFile("notes.md", b"Old note\n"), BundleFile("old.png", b"\0"), BundleFile("bin/run.sh", b"ls\n", True)]
TEXT = "Miss 1 2 3\r\n"


@pytest.fixture
def skill(loop):
    loop.skill = loop.owner.skill(TEXT, files=[file.to_json() for file in FILES])
    return loop.skill


def propose(loop, **fields):
    body = {"skill_bundle_id": loop.skill["id"], "base_version_id": loop.skill["version_id"], "rationale": "Better"}
    return loop.owner.post(f"{API}/amendments", body | fields)


def submit(loop, query="", **fields):
    form = {"base_version_id": loop.skill["version_id"], "proposed_content": TEXT, "rationale": "Better"}
    return loop.owner.submit(f"/skill-bundles/skill/propose{query}", **form | fields)


def folder_of(loop, version=None):
    at = "/api/skills/registry/skill"
    found = ok(loop.owner.get(f"{at}/versions/{version}" if version else at))
    files = ok(loop.owner.get(f"{at}/versions/{found['version']}/files"))["items"]
    return found["content"], set(map(BundleFile.from_json, files))


def zipped(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name.endswith(".sh") else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return SimpleUploadedFile("skill.zip", packed.getvalue())


def test_files_are_changed_released_named_and_rolled_back(loop, skill, tmp_path, capsys):
    files = {BundleFile("notes.md", b"New <b>note</b>\n"), BundleFile("large.txt", b"x" * 2_000_000), FILES[2]}
    amendment = ok(propose(loop, proposed_content="Miss none.", files=[file.to_json() for file in files]))
    assert amendment["changed_files"] == {"large.txt": "added", "notes.md": "changed", "old.png": "removed"}
    page = loop.admin.page(f"/governance/amendments/{amendment['id']}")
    shown = ("<del>Old note</del>", "<ins>New &lt;b&gt;note", "A binary file", "Too long", "does not test these files")
    assert [words for words in shown if words not in page] == [] and "run.sh" not in page

    release = ok(promote(loop.admin, loop.compare(amendment)["decision"]))
    assert folder_of(loop) == ("Miss none.", files)
    statement, text_hash = statement_of(release["package"]), content_hash("Miss none.")
    folder_hash = ok(loop.owner.get("/api/skills/registry/skill"))["content_hash"]
    assert statement["skill"]["text_hash"] == text_hash != folder_hash == statement["skill"]["content_hash"]
    assert [statement["amendment"][name] for name in ("tested", "untested_file_change_count")] == ["instructions", 3]
    page = loop.admin.page(f"/governance/releases/{release['id']}")
    assert page.index("text has") < page.index(text_hash) < page.index("whole folder") < page.index(folder_hash)
    printed = verified(loop.owner, release, tmp_path, capsys)
    assert f"SKILL.md has the SHA-256 {text_hash}" in printed and f"has the hash {folder_hash}" in printed

    ok(roll_back(loop.admin, release))
    assert folder_of(loop) == (TEXT, set(FILES))


def test_what_is_left_out_stays_and_a_bad_file_stores_nothing(loop, skill):
    assert error_of(propose(loop, files=[BundleFile("../up", b"").to_json()])) == (400, "VALIDATION_ERROR")
    assert folder_of(loop, ok(propose(loop, proposed_content="New"))["proposed_version"]) == ("New", set(FILES))
    assert ok(propose(loop, files=[]))["proposed_version"] == 4 and folder_of(loop, 4) == (TEXT, set())


def test_the_form_adds_replaces_and_removes_files_and_a_revision_keeps_them(loop, skill):
    added = [SimpleUploadedFile("run.sh", b"pwd\n"), SimpleUploadedFile("empty", b"")]
    made = submit(loop, added=added, added_to="bin/", removed=["old.png"])
    files = {FILES[0], BundleFile("bin/run.sh", b"pwd\n", True), BundleFile("bin/empty", b"")}
    assert folder_of(loop, 3) == (TEXT, files)
    submit(loop, f"?from={made.url.rpartition('/')[2]}", proposed_content="Revised")
    assert folder_of(loop, 4) == ("Revised", files)


def test_the_form_takes_the_whole_folder_as_a_zip(loop, skill):
    entries = {"s/SKILL.md": "Zipped", "s/go.sh": "go", "s/.env": "secret", "__MACOSX/s/x": "", "s/node_modules/a": ""}
    assert submit(loop, folder=zipped(entries)).status_code == 302
    assert folder_of(loop, 3) == ("Zipped", {BundleFile("go.sh", b"go", True)})
    downloaded = loop.owner.get("/skill-bundles/skill/versions/2/download").getvalue()
    assert "the same as the current" in submit(loop, folder=SimpleUploadedFile("s.zip", downloaded)).text


def test_the_form_says_what_is_wrong_with_an_upload(loop, skill):
    refused = {
        "with its SKILL.md": {"folder": zipped({"notes.md": ""})},
        "damaged or cut short": {"folder": SimpleUploadedFile("s.zip", b"No zip")},
        "stay inside": {"folder": zipped({"SKILL.md": "x", "../up": ""})},
        "larger than 5 MB": {"folder": zipped({"SKILL.md": "x", "vast": bytes(6_000_000)})},
        "Keep one": {"folder": zipped({"SKILL.md": "Zipped"}), "proposed_content": "Typed"},
        "dot-file": {"added": SimpleUploadedFile(".env", b"x")},
        "Edit SKILL.md above": {"added": SimpleUploadedFile("SKILL.md", b"x")},
        "differ too": {"model_only": "on", "removed": ["old.png"]},
    }
    assert [words for words, fields in refused.items() if words not in submit(loop, **fields).text] == []
    assert ok(loop.owner.get(f"{API}/amendments"))["total"] == 0
