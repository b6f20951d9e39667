"""What one cell of a list is: a URL, a failed attempt at one, a comment or a header."""

import re
import unicodedata
from enum import IntEnum

# Spaces of every width, and what copying leaves behind: byte-order marks, direction marks and DOS's end of file.
PADDING = " \t\r\n\v\f\x1a\x85\xa0\u2002\u2003\u2009\u200b\u200e\u200f\u2028\u2029\u202a\u202c\u202f\u2060\u3000\ufeff"
URL = re.compile(r"https?://", re.I)
WRAPPED = re.compile(
    r"""(?:[-*•・]|\d+[.)])?\s*(?:
        =?HYPERLINK\(\s*"([^"]+)"\s*[,;)].* | =?"(.+)" | '(.+?)'? | [<“「](.+)[>”」] | \[[^\]]*\]\((.+)\) | (http.+)
    )""",
    re.I | re.S | re.X,
)
ATTEMPT = re.compile(
    r"[a-z]+[:;]?//|h?t+ps?[:;/]|www\.|[a-z\d.-]+\.[a-z]{2,}[/:]|/\w|(?:mailto|javascript|tel):|=HYPERLINK\(", re.I
)
WIDE_URL = re.compile("[hｈ][tｔ]{2}[pｐ][sｓ]?[:：][/／]{2}", re.I)
NARROW = {code: code - ord("！") + ord("!") for code in range(ord("！"), ord("～") + 1)}
COMMENT = re.compile(r"#|//\s|;\s")

URL_NAMES = re.compile(r"(?:page|full|ページ|対象)?(?:urls?|uri)|address|loc|アドレス|adresse|dirección")
PAGE_NAMES = re.compile(r"(?:top|landing)?pages?|(?:perma)?links?|(?:上位の|ランディング)?ページ|(?:パーマ)?リンク")
SIDE_NAMES = re.compile(
    "canonical|image|img|photo|thumbnail|logo|favicon|refer|sitemap|note|memo|comment|remark"
    "|正規|画像|写真|サムネイル|参照|参考|サイトマップ|備考|メモ|コメント"
)


class Rank(IntEnum):
    """How surely a header names the column of the pages themselves; lowest first."""

    URL = 0
    PAGE = 1
    UNKNOWN = 2
    SIDE = 3


def unwrap(cell: str) -> str:
    """The URL in a cell without the padding, quotes, bullet or link syntax around it. Other text is only trimmed."""
    cell = cell.strip(PADDING)
    if URL.match(cell):
        return cell
    if WIDE_URL.match(cell):  # typed with a Japanese input method left on
        return cell.translate(NARROW)
    if match := WRAPPED.fullmatch(cell):
        inner = match[match.lastindex or 0].strip(PADDING)
        if URL.match(inner):
            return inner
    return cell


def is_url(cell: str) -> bool:
    return bool(URL.match(unwrap(cell)))


def is_attempt(cell: str) -> bool:
    """Whether text that is no URL was meant to be one, unlike a title."""
    return bool(ATTEMPT.match(unicodedata.normalize("NFKC", cell[:200])))


def plain_name(header: str) -> str:
    """A header without what people vary: case, width, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header[:200]).casefold())


def rank(header: str) -> Rank:
    name = plain_name(header)
    if URL_NAMES.fullmatch(name):
        return Rank.URL
    if PAGE_NAMES.fullmatch(name):
        return Rank.PAGE
    return Rank.SIDE if SIDE_NAMES.search(name) else Rank.UNKNOWN
