"""Turning the bytes of a list into text."""

import re
from itertools import islice

from w3lib.encoding import html_to_unicode, resolve_encoding

from knugi.messages import Message, Refusal

# By the names of Python's codecs. A list has little text to judge by, so only these are ever guessed.
ENCODINGS = {"utf-8": "UTF-8", "cp932": "Shift_JIS", "euc_jp": "EUC-JP", "cp1252": "Windows-1252"}

_NON_ASCII = re.compile(rb"[\x80-\xff]+")
_SAMPLE_WORDS = 1000
# Python's cp932 reads the bytes that it has no character for as private ones.
_DAMAGE = re.compile("[\ufffd\uf8f0-\uf8f3]")
_JAPANESE_WORD = re.compile("[ぁ-ー一-鿿]{2,}")


def check_encoding(name: str) -> str:
    """The codec of any encoding that browsers know, or "" for no name."""
    if not (name := name.strip()):
        return ""
    if not (codec := resolve_encoding(name.lower().removesuffix("-sig"))):
        raise Refusal(
            "“%(name)s” is not a known encoding. Give one such as UTF-8, Shift_JIS, EUC-JP or Windows-1252.",
            name=name[:50],
        )
    return codec


def decode(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The codec that was used, and the text. Without an `encoding` one is guessed. A byte-order mark beats both."""
    codec, text = html_to_unicode(f"text/plain; charset={encoding or _guess(data)}", data)
    if not (encoding or codec.startswith("utf")) and (meant := _damaged_encoding(data, codec)):
        raise Refusal(
            "The file seems to be %(encoding)s with damaged characters. Mend it, or give its encoding with %(option)s.",
            encoding=ENCODINGS[meant],
            option=Message("--encoding"),
        )
    return codec, text


def _guess(data: bytes) -> str | None:
    from turbohtml.detect import Detection, detect  # slow to load, and most passes read no list

    allowed = frozenset({*ENCODINGS.values(), "UTF-16LE", "UTF-16BE"})
    return detect(data, Detection(allowed=allowed, language="Japanese")).encoding


def _damaged_encoding(data: bytes, guess: str) -> str | None:
    """One bad byte makes a file pass for another encoding, in which every other word would be garbled."""
    words = [word[0].decode(errors="replace") for word in islice(_NON_ASCII.finditer(data), _SAMPLE_WORDS)]
    if words and 2 * sum("\ufffd" in word for word in words) <= len(words):
        return "utf-8"
    for codec in ("cp932", "euc_jp") if words and guess == "cp1252" else ():
        sound, damaged = _DAMAGE.subn("", data.decode(codec, "replace"))
        is_mostly_sound = sum(map(len, _JAPANESE_WORD.findall(sound))) > 2 * damaged > 0
        if is_mostly_sound and resolve_encoding(_guess(sound.encode(codec)) or "") == codec:
            return codec
    return None
