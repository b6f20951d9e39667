"""JSON Lines, as Knugi exports them: one object a line, with a `url`."""

import json
import re
from collections.abc import Iterator

from knugi.messages import Message, Refusal
from knugi.sources.formats.cells import PADDING, plain_name
from knugi.sources.formats.entries import Entry, Retired, entry, is_marked, rejected
from knugi.sources.formats.text import lines


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\{\s*"|\[\s*["{])', text))


def read_json_lines(text: str, column: str | None) -> Iterator[Entry]:
    if not re.match(r'\s*\{[ \t]*"', text):
        raise Refusal('JSON is read only as JSON Lines: one object on each line, with a "url".')
    key = column or "url"
    for number, line in enumerate(lines(text), 1):
        if not (content := line.strip(PADDING)):
            continue
        try:
            record = json.loads(content)
        except (ValueError, RecursionError) as error:
            if not line.endswith("\n"):
                raise Refusal("The file is cut short at line %(line)s.", line=number) from error
            record = None
        if not isinstance(record, dict):
            yield rejected(str(number), content, Message("The line is not a JSON object."))
            continue
        url = record.get(key) or next((v for k, v in record.items() if plain_name(k) == plain_name(key)), None)
        if is_marked(record.get("retired")):
            yield Retired()
        elif isinstance(url, str):
            yield entry(str(number), url, str(record.get("lastmod") or ""))
        else:
            yield rejected(str(number), content, Message('The line has no text under "%(key)s".', key=key))
