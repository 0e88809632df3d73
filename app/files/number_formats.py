"""A number as a spreadsheet shows it, given its cell's format code (ECMA-376, 18.8.31)."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from openpyxl.styles.numbers import BUILTIN_FORMATS

_ISO_DATE = "yyyy-mm-dd"
# Each reader's own region decides how these built-in dates look, so they are given as ISO 8601.
_EAST_ASIAN_DATES = (*range(27, 32), 36, *range(50, 59))
BUILT_IN: dict[int, str] = {
    **BUILTIN_FORMATS,
    **dict.fromkeys((14, *_EAST_ASIAN_DATES), _ISO_DATE),
    **dict.fromkeys((32, 34), "h:mm"),
    **dict.fromkeys((33, 35), "h:mm:ss"),
    22: f"{_ISO_DATE} hh:mm",
}

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|y+|m+|d+|h+|s+'
    r"|[#0]+ \?+/\?+|[#0?.][#0?,.]*(?:e\+0+)?|.",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"(?P<whole>[#0,]*[#0])?(?:\.(?P<places>0*#*))?(?:E\+(?P<power>0+))?")
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_NAMED_PARTS = {"mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "yy": "%y", "yyyy": "%Y"}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown_number(number: float, code: str) -> str:
    """Raises ValueError for a format that is not understood, rather than guess at it."""
    sections = _sections(code)
    sign = ""
    if number == 0 and len(sections) > 2:
        tokens = sections[2]
    elif number < 0 and len(sections) > 1 and sections[1] != ["@"]:
        tokens = sections[1]
    else:
        tokens = sections[0]
        sign = "-" if number < 0 else ""
    size = Decimal(f"{abs(number):.15g}") * 100 ** tokens.count("%")
    if sum(map(_is_digits, tokens)) > 1:
        raise ValueError(code)
    parts = (_digits(size, token) if _is_digits(token) else _literal(token) for token in tokens)
    shown = "".join(parts).strip()
    # A number that rounds to zero loses its sign.
    return sign + shown if re.search("[1-9]", shown) else shown


def shown_moment(days: float, epoch: datetime, code: str) -> str:
    """A date, time or duration. Raises ValueError for a format that is not understood."""
    elapsed = timedelta(seconds=round(days * 86_400))
    # Spreadsheets count a 29 February 1900, which there never was.
    leap_day = timedelta(days=1 if days < 60 and epoch.year < 1900 else 0)
    moment = epoch + elapsed + leap_day
    tokens = _sections(code)[0]
    keys = [token.lower() for token in tokens]
    hour = (moment.hour % 12 or 12) if "am/pm" in keys else moment.hour
    numbers = {"d": moment.day, "h": hour, "s": moment.second}
    parts = []
    for position, key in enumerate(keys):
        if key in _NAMED_PARTS:
            parts.append(moment.strftime(_NAMED_PARTS[key]))
        elif key == "am/pm":
            parts.append("AM" if moment.hour < 12 else "PM")
        elif key in ("m", "mm"):
            is_minute = _is_minute(keys, position)
            parts.append(str(moment.minute if is_minute else moment.month).zfill(len(key)))
        elif key in ("d", "dd", "h", "hh", "s", "ss"):
            parts.append(str(numbers[key[0]]).zfill(len(key)))
        elif key in ("[h]", "[hh]"):
            parts.append(str(elapsed // timedelta(hours=1)).zfill(len(key) - 2))
        else:
            parts.append(_literal(tokens[position]))
    return "".join(parts).strip()


def _is_minute(keys: list[str], position: int) -> bool:
    """An m is the minute after an hour or before a second, and otherwise the month."""
    before = [key.strip("[]")[:1] for key in keys[:position] if key.strip("[]").isalpha()]
    after = [key[0] for key in keys[position + 1 :] if key.isalpha()]
    return before[-1:] == ["h"] or after[:1] == ["s"]


def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, then for negative ones and zero where they differ."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _is_digits(token: str) -> bool:
    return token.lower() in ("general", "@") or (token[0] in "#0." and token != ".")


def _literal(token: str) -> str:
    if token[0] == '"':
        return token[1:-1]
    if token[0] == "\\":
        return token[1:]
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    # These only pad or colour the cell.
    if token[0] in "_*" or not token.strip("?") or _COLOUR.fullmatch(token):
        return ""
    if len(token) > 1 or (token.isascii() and token.isalnum()):
        raise ValueError(token)
    return token


def _digits(size: Decimal, token: str) -> str:
    if token.lower() in ("general", "@"):
        return f"{float(size):.15g}"
    if "/" in token:
        nearest = Fraction(size).limit_denominator(10 ** len(token.partition("/")[2]) - 1)
        units, rest = divmod(nearest, 1)
        return " ".join(str(part) for part in (units, rest) if part) or "0"
    pattern = _DIGITS.fullmatch(token.upper())
    if pattern is None:
        raise ValueError(token)
    whole = pattern["whole"] or ""
    places = pattern["places"] or ""
    if pattern["power"]:
        if whole != "0":
            raise ValueError(token)
        mantissa, _, power = f"{float(size):.{len(places)}E}".partition("E")
        return f"{mantissa}E{int(power):+0{len(pattern['power']) + 1}}"
    rounded = _ROUNDING.quantize(size, Decimal(1).scaleb(-len(places)))
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    after = after.rstrip("0").ljust(places.count("0"), "0")
    return f"{before}.{after}" if after else before
