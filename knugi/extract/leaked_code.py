"""Code that a page shows to its visitors by mistake."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from html import escape
from itertools import islice

from stringzilla import contains
from turbohtml import Element, PlainText

from knugi.extract.facts import LeakedCode
from knugi.extract.text import tidy

MAX_SAMPLE = 200
MAX_MATCHES = 50
# With more bytes of other text than this around it, code may be what a sentence is about.
MAX_BESIDE = 60

_QUOTING = "pre,code,kbd,samp,tt,xmp,var,blockquote,q,math,[hidden],[v-pre],[v-cloak],[ng-cloak],[ng-non-bindable]"
_SEVERITY = r"(?:Warning|Notice|Deprecated|Strict Standards|(?:Fatal|Parse) error)"
# For each finding: what the text must hold, and the pattern.
_PATTERNS = [
    (code, word, re.compile(pattern, re.A))
    for code, word, pattern in (
        (
            "server_warning",
            "on line ",
            rf"{_SEVERITY} ?: [^\n]{{1,400}}? in (?=\S{{0,200}}[/\\.])\S{{1,400}}+ on line \d+",
        ),
        ("server_warning", ", line ", rf"{_SEVERITY} \(\d+\): [^\n]{{1,400}}?, line \d+\]"),  # CakePHP
        ("server_warning", "(line ", rf"{_SEVERITY}[ a-z]*: [^\n]{{1,400}}? \(line \d+ of \S+\)"),  # Drupal
        ("server_warning", "A PHP Error", r"A PHP Error was encountered"),  # CodeIgniter
        ("server_warning", "WordPress ", r"WordPress (?:database error|データベースエラー): ?\["),
        ("server_warning", "Liquid ", r"Liquid (?:syntax )?error(?: \([^()\n]{1,80}\))?:[^\n]{0,100}"),
        ("server_warning", "[an error", r"\[an error occurred while processing (?:this|the) directive\]"),
        ("template_shown", "{{", r"\{\{(?<![\w\\^}$]\{\{)-?\s*+[$.]?[A-Za-z_]\w[^{}\n]{0,150}\}\}"),
        ("template_shown", "{%", r"\{%-?\s*+[a-z]{2}[^{}\n]{0,150}%\}"),
        ("template_shown", "{!!", r"\{!![^{}\n]{1,150}!!\}"),
        ("template_shown", "{$", r"\{\$[A-Za-z_]\w[\w.>|:\[\]-]{0,80}\}"),
        ("template_shown", "${", r"\$\{[a-z_]\w[\w.]{0,80}\}"),
        ("template_shown", "%>", r"<%[=-]?\s[^<>\n]{1,150}%>"),
        ("template_shown", "?>", r"<\?(?:php\s|=)[^\n]{1,150}?\?>"),
        ("template_shown", "@", r"@(?<![\w.]@)(?:end(?:if|foreach|section)\b|(?:if|foreach|yield|include) ?\([$'!])"),
        ("template_shown", "[object ", r"\[object [A-Z]\w+\]"),
        ("template_shown", "#<", r"#<[A-Z][\w:]+(?::0x[\da-f]+| id: \d)"),
        ("template_shown", "ranslation missing", r"[Tt]ranslation missing: [a-z]{2}[\w-]*\.[\w.]+"),
        ("shortcode_shown", "{{", r"\{\{[<%] ?/?[a-z][^{}\n]{0,150}[>%]\}\}"),
        (
            "shortcode_shown",
            "[",
            r"\[(?<![\w\]]\[)(?:[a-z][\w-]++ [a-z_-]++=[^\[\]\n]{1,300}|/(?!url|quote)[a-z][\w-]{2,}+"
            r"|[a-z]{2,}+(?:_[a-z]{2,}+)++)\](?!\()",
        ),
    )
]
# Scripts fill in the double braces of such a page, but never one of PHP's variables.
_FRAMEWORK = re.compile(
    r"\s(?:v-(?:if|for|show|model|cloak|bind|on|app)|(?:data-)?ng-(?:app|controller)|@click)\b|\sid=[\"']?(?:app|vue)"
    r"|new Vue\(|createApp\(|/(?:petite-)?(?:vue|angular|handlebars|mustache)[@./]"
)
_BINDING = re.compile(r"\{\{(?![<%]|\s*\$\w+(?:->|\[|\s*\}))")
_QUOTES = tuple("`'\"‘“「『")


def leaked_code(body: Element, text: bytes, labels: Sequence[str], html: str) -> dict[str, LeakedCode]:
    """The plainest example for each finding. It strips `body`. `text` is that of it and of its links' `labels`."""
    holds = partial(contains, text)
    suspects = [(code, pattern) for code, word, pattern in _PATTERNS if holds(word) and pattern.search(text.decode())]
    if not suspects:
        return {}
    passages = body.remove(_QUOTING).to_text(PlainText(layout="strict", bullet="", table_cell_separator="\n"))
    found: dict[str, LeakedCode] = {}
    is_scripted = bool(_FRAMEWORK.search(html))
    for code, pattern in suspects:
        # A link that says more than the code is the title of an article about it.
        bare_labels = (label for label in labels if pattern.fullmatch(label) and not _is_quoted(label, html))
        for leak in _matches(pattern, "\n".join([passages, *bare_labels])):
            is_binding = is_scripted and _BINDING.match(leak["sample"])
            if not is_binding and (code not in found or found[code]["in_prose"] > leak["in_prose"]):
                found[code] = leak
    return found


def _is_quoted(label: str, html: str) -> bool:
    return bool(re.search(re.escape(escape(label[-8:], quote=False)) + r"\s*(?:</a>)?</(?:code|kbd|pre)>", html))


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[LeakedCode]:
    for match in islice(pattern.finditer(text), MAX_MATCHES):
        before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        after = text[match.end() : match.end() + 1000].partition("\n")[0]
        # Formulas are full of braces.
        if not before.endswith(_QUOTES) and "\\" not in before + after:
            beside = pattern.sub("", before[-1000:] + after).strip()
            yield LeakedCode(
                sample=tidy(match[0][:MAX_SAMPLE]), in_prose=len(beside.encode(errors="replace")) > MAX_BESIDE
            )
