"""The masking of credentials and personal data."""

from benchmarks.fuzz.seeds import texts_in
from benchmarks.fuzz.targets import target, text_of
from versalist.redaction.payloads import redact
from versalist.trajectories import masked
from versalist.utils.json_text import parse_json

KEY = "ghp_" + "a1B2c3D4e5F6" * 3


@target("redaction", lambda: texts_in("versalist/test_payload_redaction.py", "versalist/test_credential_masking.py"))
def redaction(data):
    """No text around a key hides it."""
    around = text_of(data).replace(KEY, "")
    text = f"{around}\n {KEY} \n{around}"
    assert KEY not in masked(text) and KEY not in redact(text)
    redact(parse_json(data))
