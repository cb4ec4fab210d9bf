"""A skill's text, its files and its signed release."""

import os
from contextlib import suppress
from pathlib import PurePosixPath

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.fuzz.seeds import as_json
from benchmarks.fuzz.targets import check_storable, target, text_of
from versalist.errors import Refusal
from versalist.formats import envelopes, signing, verifying
from versalist.formats.skills.bundles import BundleFile, bundle_hash, check_files, fingerprints
from versalist.formats.skills.front_matter import checked_name, description_of, front_matter
from versalist.utils.json_text import parse_json


@target("front_matter", lambda: [b"---\nname: a\ndescription: >\n  b\nmetadata: &a {a: b}\nc: {<<: *a}\n---\nText"])
def skill_text(data):
    check_storable(description_of(text_of(data)))
    checked_name(front_matter(text_of(data)) or {})


@target("skill_bundles", lambda: as_json([["a/b.txt", "YQ=="], ["a/é.py", ""]]))
def skill_bundle(data):
    """Accepted paths are all different, and stay inside the skill's folder."""
    listed = parse_json(data)
    pairs = [each for each in listed if isinstance(each, list) and len(each) == 2] if isinstance(listed, list) else []
    files = [BundleFile.from_json({"path": str(a), "content_base64": str(b), "executable": False}) for a, b in pairs]
    check_files(files)
    bundle_hash("a", fingerprints(files))
    paths = {os.path.normpath(PurePosixPath("/skill", file.path)).casefold() for file in files}
    assert len(paths) == len(files) and all(path.startswith("/skill/") for path in paths)


SIGNER = Ed25519PrivateKey.from_private_bytes(bytes(32))
STATEMENT = {"skill": {"slug": "a"}}


@target(
    "release_verification",
    lambda: [
        *as_json(signing.sign(STATEMENT, envelopes.RELEASE_TYPE, SIGNER)),
        signing.public_pem(SIGNER.public_key()).encode(),
    ],
)
def release(data):
    """Nothing verifies but what was signed."""
    with suppress(Refusal):
        verifying.public_keys(data)
    assert verifying.verify(parse_json(data), [SIGNER.public_key().public_bytes_raw()])[0] == STATEMENT
