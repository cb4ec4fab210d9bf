"""The form that proposes a change to a skill's text and its other files."""

from dataclasses import replace
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from accounts.actors import Actor
from catalog.models import Skill
from catalog.skills.files import manifest_of, read_files
from common.web.forms import Text, set_choices, textarea
from governance.access import workspace_findings
from governance.amendments import AmendmentRequest, changed_files
from governance.models import Amendment
from governance.shapes import finding_view
from runs.views.menus import MENU_LENGTH
from versalist.errors import Invalid, Refusal
from versalist.formats.skills.bundles import INSTRUCTIONS, BundleFile, fingerprints
from versalist.formats.skills.folders import Folder
from versalist.formats.skills.zips import read_zip
from versalist.utils.text import shorten
from versalist.utils.validation import validate


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class AmendmentForm(forms.Form):
    base_version_id = forms.UUIDField(widget=forms.HiddenInput)
    proposed_content = Text(strip=False, label="Proposed instructions", widget=textarea(18, code=True))
    removed = forms.MultipleChoiceField(required=False, label="Remove", widget=forms.CheckboxSelectMultiple)
    added = forms.Field(required=False, label="Add or replace files", widget=_FilesInput)
    added_to = Text(required=False, label="In the subfolder", help_text="Such as scripts. Left empty, beside SKILL.md.")
    folder = forms.FileField(
        required=False, label="Or the whole folder, as a zip", help_text="Files that it lacks are removed."
    )
    model_only = forms.BooleanField(required=False, label="Only the model changes: the skill stays as it is")
    rationale = Text(max_length=10_000, widget=textarea(3), help_text="Why it is needed. The workspace can read this.")
    finding_ids = forms.MultipleChoiceField(
        required=False, label="Findings that it addresses", widget=forms.CheckboxSelectMultiple
    )

    def __init__(
        self,
        actor: Actor,
        skill: Skill,
        data: QueryDict | None,
        uploads: MultiValueDict[str, UploadedFile],
        initial: dict[str, Any],
        earlier: Amendment | None,
    ) -> None:
        """`earlier` is a change that this one revises. What it did to the files is carried over."""
        super().__init__(data, uploads or None, initial=initial)
        self._skill, self._earlier = skill, earlier
        self.carried_over = changed_files(earlier) if earlier else {}
        paths = {*manifest_of(skill.current), *self.carried_over}
        self.files_before = sorted(path for path in paths if self.carried_over.get(path) != "removed")
        set_choices(self, "removed", [(path, path) for path in self.files_before])
        its_own = workspace_findings(actor, "open").filter(Q(skill=skill) | Q(skill=None))
        views = [finding_view(actor, each) for each in its_own[:MENU_LENGTH]]
        self.findings = [
            (each["id"], f"{each['challenge_slug']}: {shorten(each['note'] or 'saved by ' + each['author'], 80)}")
            for each in views
        ]
        set_choices(self, "finding_ids", self.findings)
        # So that a refusal does not empty them.
        for name in ("added", "folder") if self.is_bound else ():
            self.fields[name].widget.attrs["hx-preserve"] = "true"

    @property
    def shows_files(self) -> bool:
        return bool(self.files_before or self.carried_over or self.files)

    def clean_folder(self) -> Folder | None:
        try:
            return read_zip(upload) if (upload := self.cleaned_data["folder"]) else None
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None

    def request(self) -> AmendmentRequest:
        data, current = self.cleaned_data, self._skill.current
        content, files = self._content(), self._files()
        is_same = content.strip() == current.content.strip() and fingerprints(files) == manifest_of(current)
        if is_same and not data["model_only"]:
            raise Invalid(
                "The text and files are the same as the current version's. Is it only the model that changes?"
            )
        if data["model_only"] and not is_same:
            raise Invalid("The text or the files differ too. Untick this, or undo those edits.", field="model_only")
        named = {name: data[name] for name in ("base_version_id", "rationale", "finding_ids")}
        folder = {} if is_same else {"proposed_content": content, "files": [file.to_json() for file in files]}
        return validate(AmendmentRequest, {"skill_bundle_id": self._skill.id, **named, **folder})

    def _content(self) -> str:
        typed: str = self.cleaned_data["proposed_content"]
        folder: Folder | None = self.cleaned_data["folder"]
        opened: str = self.initial["proposed_content"]
        as_typed = self.fields["proposed_content"].to_python
        if typed == as_typed(opened):
            # Text that was left alone keeps its own line ends.
            return folder.content if folder else opened
        if folder and as_typed(folder.content) not in (typed, as_typed(opened)):
            raise Invalid(f"Its {INSTRUCTIONS} differs from the text that you edited here. Keep one.", field="folder")
        return typed

    def _files(self) -> list[BundleFile]:
        data = self.cleaned_data
        files = {file.path: file for file in (data["folder"].files if data["folder"] else self._stored_files())}
        for path in data["removed"]:
            files.pop(path, None)
        for upload in data["added"] or []:
            path = f"{data['added_to'].strip('/')}/{upload.name}".removeprefix("/")
            if path == INSTRUCTIONS:
                raise Invalid(f"Edit {INSTRUCTIONS} above, or send the whole folder as a zip.", field="added")
            # A browser does not say whether a file is executable, so a replaced one stays as it was.
            files[path] = replace(files.get(path, BundleFile(path, b"")), data=upload.read())
        return list(files.values())

    def _stored_files(self) -> list[BundleFile]:
        carried = read_files(self._earlier.proposed_version) if self._earlier else []
        kept = [file for file in read_files(self._skill.current) if file.path not in self.carried_over]
        return [*kept, *(file for file in carried if file.path in self.carried_over)]
