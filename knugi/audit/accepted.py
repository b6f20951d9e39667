"""A page whose new answer has been accepted, such as a notice in its place.

That answer becomes its baseline, so that later breaks are heard. The earlier baseline is set aside for as long as the
finding stays accepted, and is compared with again once the accept is undone.
"""

from dataclasses import replace
from typing import Any

from knugi.audit.memory import Memory, SetAside
from knugi.audit.records import Past
from knugi.extract.reading import BodyText


def set_aside(past: Past, code: str) -> SetAside:
    """A second accept keeps what the first one set aside."""
    if earlier := past.memory.set_aside:
        return earlier | {"code": code}
    text = past.text._asdict() | {"pieces": past.text.pieces.hex()} if past.text else None
    return SetAside(code=code, memory=past.memory.dump(), facts=past.facts, text=text, excerpt=past.excerpt)


def before_the_accept(past: Past, aside: SetAside) -> Past:
    """The page's last answer stays as it is, since any change in that has been recorded."""
    text: dict[str, Any] = aside["text"] or {}
    return replace(
        past,
        memory=Memory.load(aside["memory"]).with_answer_of(past.memory),
        facts=aside["facts"],
        text=BodyText(**text)._replace(pieces=bytes.fromhex(text["pieces"])) if text else None,
        excerpt=aside["excerpt"],
    )
