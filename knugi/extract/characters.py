"""What a text's characters show: the script that it is written in, and whether it was decoded wrongly."""

import re

LEAST_CHARACTERS = 40
LEAST_GARBLED = 9

# In UTF-16, those of kana and Japanese punctuation, and of kanji.
_JAPANESE_FIRST_BYTES = bytes([0x30, *range(0x4E, 0xA0)])
_KANA = re.compile("[\u3040-\u30ff]")
# What the bytes 0x80 to 0xBF, which continue a character in UTF-8, look like in Windows-1252.
_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\ufffd]"
_GARBLED = re.compile(
    f"[ÂÃÄÅÐÑ]{_CONTINUATION}|[à-ï]{_CONTINUATION}{{2}}"  # UTF-8 read as Windows-1252
    "|[縺繧繝].{0,2}"  # UTF-8 read as Shift_JIS
    r"|(?:[‚ƒ]\S){2,}|(?:[¤¥][^\x00-\x7f]){2,}"  # Shift_JIS or EUC-JP read as Windows-1252
    r"|(?:[､･][^\x00-\x7f]){3,}"  # EUC-JP read as Shift_JIS
    "|[\ufffd\x80-\x9f]+"
)
# How each of those starts. Looking for that is many times quicker, and most texts have none of it.
_GARBLED_START = re.compile(f"[ÂÃÄÅÐÑà-ï縺繧繝‚ƒ¤¥､･\ufffd\x80-\x9f](?:{_CONTINUATION}|(?<![ÂÃÄÅÐÑà-ï]))")
# A database puts these in the place of characters that its encoding lacks.
_QUESTION_MARKS = re.compile(r"\?{4,}")


def script_of(text: str) -> str:
    if len(text) < LEAST_CHARACTERS:
        return ""
    if _non_ascii(text) < len(text) * 0.1 and not _KANA.search(text):
        return "latin"
    first_bytes = text.encode("utf-16-be", "replace")[::2]
    japanese = len(first_bytes) - len(first_bytes.translate(None, _JAPANESE_FIRST_BYTES))
    is_japanese = _KANA.search(text) and japanese > len(text) * 0.3
    return "japanese" if is_japanese else ""


def garbled_percent(text: str) -> int:
    """Failing the whole, each line counts by itself, as a database may garble its texts inside a sound template."""
    if not _may_be_garbled(text):
        return 0
    suspects = filter(_may_be_garbled, text.split("\n"))
    lines = [(line, _length(_GARBLED, line), _length(_QUESTION_MARKS, line)) for line in suspects]
    whole = _garbled(text, sum(line[1] for line in lines), sum(line[2] for line in lines))
    return 100 * (whole or sum(_garbled(*line) for line in lines)) // len(text)


def _may_be_garbled(text: str) -> bool:
    return "????" in text or (not text.isascii() and bool(_GARBLED_START.search(text)))


def _garbled(text: str, misread: int, marks: int) -> int:
    """0 unless much of what is not ASCII is garbled: French, say, has a few sequences that only look so."""
    garbled = misread + marks
    return garbled if garbled >= max(LEAST_GARBLED, (_non_ascii(text) + marks) * 0.3) else 0


def _non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _length(pattern: re.Pattern[str], text: str) -> int:
    return sum(map(len, pattern.findall(text)))
