from django import forms
from django.utils.text import slugify

from catalog.forms.challenge import VISIBILITIES
from common.web.forms import Text, textarea


class SkillForm(forms.Form):
    slug = Text(max_length=80, label="Name", help_text="“Ticket triage” becomes ticket-triage, its name in commands.")
    content = Text(
        strip=False,
        label="Instructions",
        widget=textarea(16, code=True),
        help_text="Sent to the model as the system message.",
    )
    note = Text(max_length=200, required=False, label="What changed")
    visibility = forms.ChoiceField(choices=VISIBILITIES)

    def clean_slug(self) -> str:
        typed: str = self.cleaned_data["slug"]
        if not (slug := typed if self.fields["slug"].disabled else slugify(typed)):
            raise forms.ValidationError("Use some Latin letters or digits.")
        return slug
