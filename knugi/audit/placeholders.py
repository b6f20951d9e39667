"""What a template leaves in a text when its value is missing."""

import re

from knugi.audit.notices import segments

_VARIABLE = re.compile(
    r"\{\{[^{}]{1,60}\}\}|\{%[^{}]{1,60}%\}|[$#]?\{\$?[A-Za-z_][\w.]{1,40}\}|%%?[a-z_]{3,40}%%?|<[%?]=?[^<>]{1,60}[%?]>"
    r"|\[object \w+\]|(?<![\w%])%(?:\d\$)?s\b",
    re.A,
)
_LABEL = re.compile(r"\{[A-Z][A-Za-z]*\}")
_EMPTY_VALUE = re.compile(r"\b(?:undefined|null|NULL|NaN|None|nil|Array)\b", re.A)


def new_placeholder(before: str, after: str) -> str:
    """The placeholder that a text has gained, or "".

    A word such as "null" may be what the page is about. It counts when it stands alone or has replaced words.
    """
    if before == after:
        return ""
    for variable in _VARIABLE.findall(after):
        if variable not in before and not _is_added_label(variable, before, after):
            return variable
    word = next((each for each in _EMPTY_VALUE.findall(after) if each not in before), "")
    is_filled_in = all(part.strip() in before for part in _EMPTY_VALUE.split(after))
    is_alone = any(not _EMPTY_VALUE.sub("", part).strip(" ,、") for part in segments(after))
    return word if is_filled_in or is_alone else ""


def _is_added_label(variable: str, before: str, after: str) -> bool:
    """One word in braces, such as {NEW}, beside a text that has lost nothing."""
    old, rest = ("".join(text.split()) for text in (before, after.replace(variable, "")))
    return bool(_LABEL.fullmatch(variable) and before) and old in rest
