"""Numbers that are identifiers only because of the words before them."""

from collections.abc import Iterator

from versalist.redaction.identifiers import CARD, IDENTIFIER, PHONE
from versalist.redaction.spans import Span, compiled, lowered

_NUMBER_WORD = r"(?:number|num|nbr|no|nr|id|ref|reference|code)\b\.?"
_LINK = r"""(?:[\s"':=#*.-]|(?<= )\(|\b(?:is|was|ist|es|est|me|us|him|her|on|at|to|file|record)\b){0,8}?"""
_CODE = r"[a-z]{0,6}[-_]?\d[a-z\d]{0,30}+(?:(?:[./-][a-z]{0,4}| )\d[a-z\d]{0,30}+){0,6}"
_HOLDERS = (
    r"account|acct|a/c|customer|cust|client|member(?:ship)?|patient|employee|staff|student|subscriber|user|policy"
    r"|loyalty|routing|tax|taxpayer|vat|national|insurance|social security|social insurance|licen[cs]e|medicare"
    r"|medicaid|medical record|identity|id|voter|claim|sort|ni|nhs|frequent flyer"
)
_DOCUMENTS = (
    r"ssn|itin|ein|tin|sin|nino|mrn|dni|nie|nif|cpf|cnpj|curp|bsn|pesel|nric|tfn|aadhaar|imei|iban|passport|aba"
    r"|driv(?:er'?s?|ing) licen[cs]e|(?:kunden|konto|steuer|person)(?:nummer|nr)|id card"
)
# Each label, the value that may follow it, the fewest digits in that value, and its mask.
_LABELS = [
    (rf"(?:{_HOLDERS})[ _-]?(?:{_NUMBER_WORD}|#)|(?:{_DOCUMENTS})\b(?:[ _]{_NUMBER_WORD})?", _CODE, 4, IDENTIFIER),
    (r"(?:account|acct|customer|member|patient)\b", _CODE, 6, IDENTIFIER),
    (
        rf"(?:(?:tele|cell)?phone|tel|tel[eé]fono?|mobile|cell|fax|whatsapp|sms|call(?:ed)?|dial)"
        rf"(?:[ _]?{_NUMBER_WORD}|\b)"
        r"|(?:contact|my|your|his|her|their) number",
        r"[+(]{0,2}\d(?:[ ()./-]{0,2}\d){6,14}",
        7,
        PHONE,
    ),
    (rf"(?:card|visa|mastercard|amex|cc)(?:[ _]?{_NUMBER_WORD}|\b)", r"\d(?:[ -]?\d){11,18}", 12, CARD),
    (r"(?:cv[vc]2?|pin|otp|(?:security|verification|one-time|2fa) code)\b(?: code)?", r"\d{3,8}", 3, IDENTIFIER),
    (r"(?:dob|date of birth|birth ?date)\b", r"\d{1,4}[./-]\d\d?[./-]\d{1,4}", 4, IDENTIFIER),
]
_PATTERNS = [
    (rf"(?<![a-z\d])(?:{label}){_LINK}({value})(?![a-z\d])", fewest_digits, mask)
    for label, value, fewest_digits, mask in _LABELS
]
_DATE_OR_AMOUNT = r"(?:19|20)\d\d-[01]\d-[0-3]\d(?:[ t]\d\d)?$|\d+\.\d\d?$"


def labelled_number_spans(text: str) -> Iterator[Span]:
    if not compiled(r"\d[\d ./-]\d|\d\d").search(text):
        return
    lower = lowered(text)
    for pattern, fewest_digits, mask in _PATTERNS:
        for match in compiled(pattern).finditer(lower):
            is_quantity = fewest_digits > 4 and compiled(_DATE_OR_AMOUNT).match(match[1])
            # A quoted label is a JSON key, which `sensitive_keys` handles.
            is_key = compiled(r"""["']\s*:""").search(match[0]) and lower[match.start(1) - 1] not in "\"'"
            if not is_quantity and not is_key and sum(map(str.isdigit, match[1])) >= fewest_digits:
                yield Span(*match.span(1), mask)
