"""Shows a number or a date as an Excel number format does, with a decimal point and English names."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

# Formats that a workbook names by number. Those that follow the reader's region are given in ISO's order.
BUILT_IN = {
    **{0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"},
    **{19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd hh:mm", 45: "mm:ss", 46: "[h]:mm:ss", 49: "@"},
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00"),
}
_TOKEN = re.compile(r'(?is)"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[-+]0+|y+|m+|d+|h+|s+|.')
_DIGITS = ("0", "#", "?")
_WIDE = Context(prec=700, rounding=ROUND_HALF_UP)
_DATE_PARTS = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}


class UnknownFormat(Exception):
    pass


def is_date(code: str) -> bool:
    return any(token[0] in "yYdD" for token in _TOKEN.findall(code))


def shown(value: float | date | time | timedelta, code: str) -> str:
    # pandas writes every date with a time of day, which nobody would answer with.
    if isinstance(value, date) and code.replace("\\", "").lower() in (
        "general",
        "yyyy-mm-dd hh:mm:ss",
        "yyyy-mm-dd h:mm:ss",
    ):
        return str(value).removesuffix(" 00:00:00")
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    try:
        if isinstance(value, int | float):
            return " ".join(_number(Decimal(f"{value:.15g}"), sections).split())
        return str(value) if code == "General" else " ".join(_moment(value, sections[0]).split())
    except (UnknownFormat, ArithmeticError):
        raise UnknownFormat(code[:60]) from None


def _literal(token: str) -> str:
    if token[0] in '"\\':
        return token[1:].removesuffix('"') if token[0] == '"' else token[1:]
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    # Padding and colours show no text.
    if token[0] in "_*" or re.fullmatch(
        r"(?i)\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", token
    ):
        return ""
    if token[0] == "[" or (token.isascii() and token.isalnum()):
        raise UnknownFormat
    return token


def _number(number: Decimal, sections: list[list[str]]) -> str:
    tokens, sign = sections[0], "-" if number < 0 else ""
    if number == 0 and len(sections) > 2 and any(token in ("0", "#") for token in sections[2]):
        tokens = sections[2]
    if any(re.match(r"\[[<>=]", token) for section in sections for token in section):
        raise UnknownFormat
    # A negative number keeps its sign where the format has only brackets or a colour for it.
    if number < 0 and len(sections) > 1 and {"-", "\\-"}.intersection(sections[1]):
        tokens, sign = sections[1], ""
    number = abs(number) * 100 ** tokens.count("%")
    slots = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not slots:
        plain = f"{number.normalize():f}"
        return sign + "".join(plain if token.lower() in ("general", "@") else _literal(token) for token in tokens)
    first = slots[0] - (tokens[slots[0] - 1 : slots[0]] == ["."])
    end = slots[-1] + 1
    before, body, after = tokens[:first], tokens[first:end], tokens[end:]
    while after[:1] == [","]:
        number, after = number / 1000, after[1:]
    if after and after[0][:2].upper() in ("E+", "E-"):
        mantissa, _, exponent = f"{float(number):.{''.join(body).partition('.')[2].count('0')}E}".partition("E")
        digits, after = f"{mantissa}E{exponent}", after[1:]
    elif re.fullmatch(r"(?:# )?\?+/\?+", pattern := "".join(body).replace("\\", "")):
        digits = _fraction(number, pattern)
    else:
        digits = _digits(number, body)
    return sign + "".join(map(_literal, before)) + digits + "".join(map(_literal, after))


def _digits(number: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    whole_slots, decimal_slots = body[:point], body[point + 1 :]
    if any(token not in _DIGITS for token in decimal_slots):
        raise UnknownFormat
    whole, _, decimals = f"{_WIDE.quantize(number, Decimal(1).scaleb(-len(decimal_slots))):f}".partition(".")
    whole = whole.zfill(whole_slots.count("0"))
    if "," in whole_slots:
        whole = f"{int(whole):,}"
    elif any(token not in _DIGITS for token in whole_slots):
        # Text among the digits, as in 000-0000. They fill their places from the right.
        left, pieces = list(whole), []
        for token in reversed(whole_slots):
            pieces.append((left.pop() if left else "") if token in _DIGITS else _literal(token))
        whole = "".join(left + pieces[::-1])
    decimals = decimals.rstrip("0").ljust(decimal_slots.count("0"), "0")
    return f"{whole}.{decimals}" if decimals else whole


def _fraction(number: Decimal, pattern: str) -> str:
    fraction = Fraction(number).limit_denominator(10 ** len(pattern.partition("/")[2]) - 1)
    whole, rest = divmod(fraction, 1)
    return f"{whole} {rest}" if whole and rest and pattern.startswith("#") else str(fraction)


def _moment(value: date | time | timedelta, tokens: list[str]) -> str:
    if isinstance(value, timedelta):
        moment, elapsed = datetime.min + abs(value), round(abs(value).total_seconds())
    elif isinstance(value, time):
        moment, elapsed = datetime.combine(date.min, value), 0
    else:
        moment, elapsed = value if isinstance(value, datetime) else datetime.combine(value, time()), 0
    moment += timedelta(milliseconds=500)
    parts = [token.lower() for token in tokens]
    units = [
        (index, part.lstrip("[")[0]) for index, part in enumerate(parts) if re.fullmatch(r"[ymdhs]+|\[[hms]+\]", part)
    ]
    # `m` is the minute after an hour or before a second, and otherwise the month.
    minutes = {
        index
        for (_, before), (index, _), (_, after) in zip([(0, ""), *units], units, [*units[1:], (0, "")], strict=False)
        if before == "h" or after == "s"
    }
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in parts else moment.hour
    pieces = ["-"] if isinstance(value, timedelta) and value < timedelta() else []
    for index, (token, part) in enumerate(zip(tokens, parts, strict=True)):
        month = moment.minute if index in minutes else moment.month
        if part in _DATE_PARTS:
            pieces.append(moment.strftime(_DATE_PARTS[part]))
        elif re.fullmatch(r"dd?|mm?|hh?|ss?", part):
            pieces.append(str({"d": moment.day, "m": month, "h": hour, "s": moment.second}[part[0]]).zfill(len(part)))
        elif re.fullmatch(r"\[[hms]+\]", part):
            pieces.append(str(elapsed // {"h": 3600, "m": 60, "s": 1}[part[1]]).zfill(len(part) - 2))
        else:
            pieces.append(_literal(token))
    return "".join(pieces)
