import argparse
import re
import sys
from pathlib import Path
from typing import Any

from versalist.client.cli.output import report, say
from versalist.client.remote.client import Client
from versalist.client.remote.skills import REGISTRY, read_files, read_version, skill_path, split_version
from versalist.errors import Conflict, Forbidden, Invalid, Refusal
from versalist.formats.skills.bundles import INSTRUCTIONS, bundle_hash, check_files, fingerprints, with_instructions
from versalist.formats.skills.folders import ORIGIN_FILE, Folder, Origin, changes, read_folder, read_origin
from versalist.formats.skills.front_matter import checked_name, front_matter
from versalist.formats.skills.unpacking import LOCAL_CHANGES, STAGE_PREFIX, unpack
from versalist.utils.private_files import write_private
from versalist.utils.text import counted, shorten

_NO_FRONT_MATTER = f"{INSTRUCTIONS} has no front matter. Coding agents need its name and description to find a skill."
_PUSH_ADVICE = {
    "SKILL_RELEASED": " Use `vskill suggest -m WHY`.",
    "SKILL_MOVED": " Run `vskill pull` in the folder first, or add --force to replace it.",
}


def search(options: argparse.Namespace) -> None:
    found = Client.configured().get(
        REGISTRY, q=" ".join(options.words), scope=options.scope, limit=options.limit, offset=options.offset
    )
    lines = [line for skill in found["items"] for line in _describe_skill(skill)] or ["No skill matches."]
    if (seen := options.offset + len(found["items"])) < found["total"]:
        lines.append(f"{found['total'] - seen:,} more: add --offset {seen}.")
    report(found, "\n".join(lines), as_json=options.json)


def _describe_skill(skill: dict[str, Any]) -> list[str]:
    place = skill["visibility"] if skill["in_workspace"] else f"public, from another workspace, id {skill['id']}"
    lines = [f"{skill['slug']}  v{skill['version']}  {place}"]
    if skill["description"]:
        lines.append(f"  {shorten(skill['description'], 200)}")
    if (outcomes := skill["outcomes"])["total"]:
        lines.append("  self-reported: {success} success, {partial} partial, {failure} failure".format(**outcomes))
    return lines


def pull(options: argparse.Namespace) -> None:
    client = Client.configured()
    if options.skill:
        (reference, number), root = split_version(options.skill), options.dir
    else:
        root = options.dir or Path()
        reference, number = _required_origin(root).id, None
    skill, version = read_version(client, reference, number)
    files = read_files(client, skill["id"], version["version"])
    check_files(files)
    # The slug becomes a folder name, so a server must not be able to put a path in it.
    is_named_well = re.fullmatch(r"[a-z0-9][a-z0-9_-]*", skill["slug"])
    if not is_named_well or bundle_hash(version["content"], fingerprints(files)) != version["content_hash"]:
        message = "Nothing was pulled: what the server sent does not match the skill's name or hash."
        raise Refusal(message, code="UNEXPECTED_REPLY")
    root, files = root or _default_folder(skill), with_instructions(version["content"], files)
    origin = Origin(client.server, skill["id"], skill["slug"], version["version"], version["id"], fingerprints(files))
    plan = unpack(root, files, origin)
    if not version["description"]:
        say(_NO_FRONT_MATTER, sys.stderr)
    done = {path: action for action, paths in vars(plan).items() for path in paths}
    heading = f"{origin.slug} version {origin.version} is in {root.absolute()}"
    result = {**_origin_fields(origin, root), "content_hash": version["content_hash"], **vars(plan)}
    text = _table(heading, done) + ("\nThe kept files have your edits." if plan.kept else "")
    report(result, text, as_json=options.json)


def _default_folder(skill: dict[str, Any]) -> Path:
    here = read_origin(Path())
    if here and here.id == skill["id"]:
        return Path()
    folder = Path(skill["slug"])
    # A slug such as `tests` or `src` may match an unrelated folder.
    if folder.is_dir() and not folder.is_symlink():
        names = [entry.name for entry in folder.iterdir()]
        if names and not any(name in (INSTRUCTIONS, ORIGIN_FILE) or name.startswith(STAGE_PREFIX) for name in names):
            message = f"{folder} exists and is not a skill's folder. Choose one with --dir."
            raise Conflict(message, code=LOCAL_CHANGES)
    return folder


def push(options: argparse.Namespace) -> None:
    root = options.folder
    folder, origin = read_folder(root), read_origin(root)
    slug = _slug_for(root, folder, options.slug or (origin.slug if origin else None))
    _say_skipped(folder)
    listed = {"files": sorted(folder.fingerprints), "skipped": folder.skipped}
    if options.dry_run:
        text = "\n  ".join([f"Would push to {slug}:", *listed["files"]])
        report({"slug": slug, **listed}, text, as_json=options.json)
        return
    client = Client.configured()
    body = {
        "slug": slug,
        "content": folder.content,
        "files": [file.to_json() for file in folder.files],
        "note": options.note,
        "visibility": options.visibility,
        "base_version_id": origin.version_id if origin and origin.slug == slug and not options.force else None,
    }
    stored = _store(client, body)
    saved = Origin(client.server, stored["id"], slug, stored["version"], stored["version_id"], folder.fingerprints)
    try:
        write_private(root / ORIGIN_FILE, saved.to_text(), replace=True)
    except OSError as error:
        say(f"The skill was stored, but {ORIGIN_FILE} could not be written: {error.strerror}.", sys.stderr)
    url = f"{client.server}/skill-bundles/{stored['id']}"
    text = (
        f"{slug} version {stored['version']}{'' if stored['created'] else ' (unchanged)'}: "
        f"{counted(len(listed['files']), 'file')}, {stored['visibility']}\n{url}"
    )
    report({**stored, **listed, "url": url}, text, as_json=options.json)


def _say_skipped(folder: Folder) -> None:
    for path, reason in folder.skipped.items():
        say(f"Left out {path} ({reason}).", sys.stderr)


def _store(client: Client, body: dict[str, Any]) -> dict[str, Any]:
    try:
        return client.post(REGISTRY, body)
    except Refusal as refusal:
        if refusal.status == 404 and body["base_version_id"]:
            refusal.message = (
                f"This folder was pulled from a skill outside your workspace. Add --force to store it there "
                f"as {body['slug']}, or choose another name with --slug."
            )
        refusal.message += _PUSH_ADVICE.get(refusal.code, "")
        raise


def _slug_for(root: Path, folder: Folder, known: str | None) -> str:
    try:
        fields = front_matter(folder.content)
        name = None if fields is None else checked_name(fields)
    except Invalid as refusal:
        raise Invalid(f"{INSTRUCTIONS}: {refusal.message}") from None
    if name is None:
        if not known:
            raise Invalid(f"{_NO_FRONT_MATTER} Add them between two --- lines at the top, or give --slug.")
        say(_NO_FRONT_MATTER, sys.stderr)
        return known
    if name != root.resolve().name or known not in (None, name):
        say(f"{INSTRUCTIONS} has the name {name}. Coding agents expect its folder and slug to match.", sys.stderr)
    return known or name


def suggest(options: argparse.Namespace) -> None:
    folder, origin = read_folder(options.folder), _required_origin(options.folder)
    if not (edits := changes(origin.files, folder.fingerprints)):
        raise Invalid(f"The folder is as in version {origin.version}, so nothing was suggested.")
    _say_skipped(folder)
    _slug_for(options.folder, folder, origin.slug)
    client = Client.configured()
    body = {
        "skill_bundle_id": origin.id,
        "base_version_id": origin.version_id,
        "proposed_content": folder.content,
        "files": [file.to_json() for file in folder.files],
        "rationale": options.rationale,
        "finding_ids": options.finding,
    }
    try:
        amendment = client.post("/api/v1/governance/amendments", body)
    except Refusal as refusal:
        if refusal.code == "AMENDMENT_STALE":
            refusal.message += " Move your edited files away, run `vskill pull`, and make your edits again."
        elif refusal.code == Forbidden.code:
            refusal.message += " Only the members and admins of a skill's workspace can suggest a change."
        raise
    url = f"{client.server}/governance/amendments/{amendment['id']}"
    heading = f"Proposed version {amendment['proposed_version']} of {origin.slug}:"
    text = f"{_table(heading, edits)}\nCompare and release it at {url}"
    report({**amendment, "url": url, "changes": edits, "skipped": folder.skipped}, text, as_json=options.json)


def status(options: argparse.Namespace) -> None:
    folder, origin = read_folder(options.folder), _required_origin(options.folder)
    edits = changes(origin.files, folder.fingerprints)
    result = {**_origin_fields(origin, options.folder), "changes": edits, "skipped": folder.skipped}
    try:
        skill = Client.configured().get(skill_path(origin.id))
    except Refusal as refusal:
        result |= {"current_version": None, "is_current": None, "is_released": None, "server_error": refusal.message}
        advice = f"The server's version is unknown. {refusal.message}"
    else:
        is_current = skill["current_version_id"] == origin.version_id
        result |= {"current_version": skill["version"], "is_current": is_current, "is_released": skill["is_released"]}
        advice = "That is the current version." if is_current else f"Version {skill['version']} is current: pull it."
        if edits:
            advice += f" Send your edits with `vskill {'suggest' if skill['is_released'] else 'push'}`."
    heading = f"{origin.slug} version {origin.version}, with {'local edits:' if edits else 'no local edits.'}"
    report(result, f"{_table(heading, edits)}\n{advice}", as_json=options.json)


def _required_origin(root: Path) -> Origin:
    if (origin := read_origin(root)) is None:
        raise Invalid(f"{root.absolute()} was never pulled or pushed. Start with `vskill pull SKILL` or `vskill push`.")
    return origin


def _origin_fields(origin: Origin, root: Path) -> dict[str, Any]:
    names = {name: getattr(origin, name) for name in ("id", "slug", "version", "version_id")}
    return {**names, "folder": str(root.absolute())}


def _table(heading: str, actions: dict[str, str]) -> str:
    return "\n".join([heading, *(f"  {action:8} {path}" for path, action in actions.items())])


COMMANDS = {"search": search, "pull": pull, "push": push, "suggest": suggest, "status": status}
