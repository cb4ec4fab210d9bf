"""Finds credentials by their format alone."""

from collections.abc import Iterator

from versalist.redaction.spans import Span, compiled
from versalist.redaction.values import looks_generated

_PREFIXES = "|".join(
    [
        # Models and machine learning
        r"sk-|gsk_|xai-|pplx-|hf_|api_org_|r8_|fw_|csk-|nvapi-|tgp_v1_|tvly-|pcsk_|lsv2_|jina_|wandb_v1_|e2b_|ABSK",
        # Source hosts and package registries
        r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|imt|agent)-|ATATT|ATBB|ATCTT|npm_|pypi-Ag",
        r"rubygems_|dckr_[po]at_|AKCp|CCIPAT_|bkua_|sq[apu]_|sgp_",
        # Clouds and databases
        r"AIza|GOCSPX-|do[opr]_v1_|sbp_|sb_secret_|pscale_|nfp_|vc[kpi]_|rnd_|fo1_|HRKU-|AVNS_|tskey-|pul-|LTAI",
        # Payments and shops
        r"[sr]k_|whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|EAAA|FLWSECK",
        # Messaging, monitoring and office tools
        r"xox[abceoprs]-|xapp-|xkeysib-|sntry[su]_|gl(?:c|sa)_|NRAK-|phx_|lin_api_|ntn_|figd_|PMAK-|pat-(?:na|eu)1-",
        r"AGE-SECRET-KEY-|ops_eyJ",
    ]
)
_DOTTED_PREFIXES = r"ya29|SG|hv[sbr]|dp\.(?:pt|st|sa|ct)|dt0c01|sl|sk|atlasv1"
_PREFIXED_KEY = (
    r"(?:(?<![A-Za-z0-9])|(?<=%[23][0-9A-F]))"
    rf"(?:(?:{_PREFIXES})([\w-]{{16,}}+)(?:[+/][\w+/-]{{16,}}+)?=*+"
    rf"|(?:{_DOTTED_PREFIXES})\.([\w-]{{16,}}+(?:\.[\w-]{{8,}}+){{0,3}}))"
)
_EXACT_KEY = r"(?:(?<![\w-])|(?<=%[23][0-9A-F]))(?:{})".format(
    "|".join(
        [
            r"eyJ[\w-]{8,}+={0,2}\.[\w-]*+={0,2}(?:\.[\w-]++){1,3}",  # JWT, signed or encrypted
            r"eyJ[\w-]{8,}+\.eyJ[\w-]++",  # JWT, unsigned or cut short
            r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
            r"(?:dapi|SK|key-|fc-)[0-9a-f]{32}\b",  # Databricks, Twilio, Mailgun, Firecrawl
            r"[0-9a-f]{32}-us\d{1,2}\b",  # Mailchimp
            r"(?:bot)?\d{8,10}:AA[\w-]{32,}+",  # Telegram
            r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,26}\d)[\w-]{27,}+",  # Discord
            r"1//0[\w-]{40,}+",  # Google refresh token
            r"[\w.~-]{3}\dQ~[\w.~-]{31,}+",  # Microsoft Entra
            r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b",  # Resend
            r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",  # Airtable
        ]
    )
)
# Pages and the audit log show a key's first six digits, so those alone are not a secret.
_VERSALIST_KEY = r"vk_live_[A-Za-z0-9]{12,}+"
_WEBHOOK = r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,}+)"
_SHORTEST_KEY = 19

_KEY_BLOCK_START = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BLOCK_END = r"-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = r"[A-Za-z0-9+/]{20}"
# For a block that was cut short: optional headers, then lines of Base64.
_KEY_BODY = r"(?:[\s\\]*+[\w-]{1,20}: [^\n\v]{1,80}){0,3}(?:[\s\\]*+[A-Za-z0-9+/=]{16,}+){1,1000}"


def shaped_key_spans(text: str) -> Iterator[Span]:
    if len(text) < _SHORTEST_KEY:
        return
    for key in compiled(_VERSALIST_KEY).finditer(text):
        yield Span(*key.span())
    if not compiled(r"[\w~-]{13}").search(text) and "PRIVATE KEY" not in text:
        return
    for key in compiled(_PREFIXED_KEY).finditer(text):
        if looks_generated(key[1] or key[2]):
            yield Span(*key.span())
    for key in compiled(_EXACT_KEY).finditer(text):
        yield Span(*key.span())
    for webhook in compiled(_WEBHOOK).finditer(text):
        yield Span(*webhook.span(1))
    yield from _key_block_spans(text)


def _key_block_spans(text: str) -> Iterator[Span]:
    for start in compiled(_KEY_BLOCK_START).finditer(text):
        next_rule = text.find("-----", start.end())
        end = compiled(_KEY_BLOCK_END).match(text, next_rule) if next_rule >= 0 else None
        if end and compiled(_KEY_LINE).search(text, start.end(), next_rule):
            yield Span(start.start(), end.end())
        elif body := compiled(_KEY_BODY).match(text, start.end()):
            yield Span(start.start(), body.end())
