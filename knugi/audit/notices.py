"""The words of the notices that servers send in a page's place. Alone they prove nothing."""

import re

_PHRASES = {
    "server_error_page": (
        r"(?:fatal|parse) error ?:|uncaught \w*(?:error|exception)|traceback \(most recent|stack ?trace|sqlstate\[",
        r"warning ?: .{0,200} on line \d|java\.lang\.\w+|server error in '|whitelabel error page",
        r"(?:50[0-4]\W{0,3})?(?:internal server error|bad gateway|gateway time-?out)|(?:application|database) error",
        r"database connection|(?:could not|cannot|unable to) connect to|too many connections|a critical error",
        r"something went wrong|an? (?:unexpected )?error (?:has )?occurred",
        r"(?:システム|サーバー?|データベース)(?:接続)?(?:確立)?エラー|(?:重大な|予期しない)?エラーが発生しました",
    ),
    "maintenance_page": (
        r"(?:site )?(?:is )?(?:under|for|scheduled|undergoing|doing some) maintenance|maintenance mode|^maintenance$",
        r"(?:we.ll )?(?:be )?(?:right back|back (?:soon|shortly))|(?:temporarily|service) unavailable",
        r"coming soon|under construction",
        r"(?:ただいま|只今|現在)?(?:システム)?(?:メンテナンス|準備|工事)中(?:です)?|メンテナンス(?:を行|を実施|のため|作業)",
        r"アクセスが集中|ご利用いただけません",
    ),
    "soft_404": (
        r"(?:error )?\b404\b(?: error)?|(?:page |product |item |article |file )?not found|nothing (?:was )?found",
        r"(?:can.?t|cannot|could ?n.t|could not) (?:be found|find)(?: (?:that|this|the) page)?",
        r"(?:page )?(?:does ?n.t|does not|no longer) exists?|no longer available",
        r"(?:お探しの|指定された|ご指定の)?(?:ページ|商品|記事)?[はが]?(?:見つかりません|みつかりません|存在しません)(?:でした)?",
    ),
}
NOTICES = {code: re.compile("|".join(phrases), re.I | re.A) for code, phrases in _PHRASES.items()}
LOGIN = re.compile(r"\b(?:log|sign)[ -]?(?:in|on)\b|ログイン|サインイン", re.I | re.A)

# These make a heading that of an article about a notice.
_EXPLAINING = re.compile(
    r"\b(?:how (?:to|do)|what (?:is|does)|fix(?:es|ing)?|explained|troubleshooting|guide)\b"
    "|とは|対処|対策|解決|原因|方法|直し方",
    re.I | re.A,
)
_SEPARATOR = re.compile(r"\s[-–—:·»/]+\s|[|｜]")


def segments(heading: str) -> list[str]:
    """A title's parts, such as the page's name and the site's."""
    return [part for each in _SEPARATOR.split(heading) if (part := each.strip(" 　!.。"))]


def coverage(notice: re.Pattern[str], headings: list[str]) -> float:
    """The largest share of a heading's part that the notice's words make up."""
    parts = [part for heading in headings for part in segments(heading) if not _EXPLAINING.search(part)]
    return max((sum(map(len, notice.findall(part))) / len(part) for part in parts), default=0)
