"""Reading a list or a spreadsheet of sites: an address in each row and, if wanted, a name, a client and run days."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from knugi.messages import Message, Refusal
from knugi.sources.addresses import with_scheme
from knugi.sources.formats.cells import NARROW, PADDING, URL, URL_NAMES, is_attempt, is_url, plain_name, unwrap
from knugi.sources.formats.columns import SAMPLE_ROWS, Row, Table, letters
from knugi.sources.formats.document import open_tables
from knugi.sources.formats.encodings import check_encoding
from knugi.sources.formats.entries import UNREADABLE, Rejected, rejected
from knugi.sources.formats.tables import END_COMMENT, TOTAL
from knugi.sources.formats.text import DELIMITERS, delimited_table

MAX_SITES = 500

_SITE = "(?:web)?sites?|homepage|(?:ウェブ|web)?サイト|ホームページ|hp"
_HEADERS = {
    "address": re.compile(
        rf"(?:(?:{_SITE}|web|top(?:page)?|トップ(?:ページ)?)の?)?(?:{URL_NAMES.pattern})|domains?|ドメイン名?"
    ),
    "name": re.compile(
        rf"(?:{_SITE}|product|project|プロダクト|案件)?(?:name|title|の?名[前称]?|タイトル)|products?|プロダクト"
    ),
    "client": re.compile(
        "(?:client|customer|company)s?(?:name)?|(?:クライアント|顧客|取引先|得意先|お客(?:様|さま)|会社|企業)名?"
    ),
    "days": re.compile(
        "(?:run|crawl)?days?(?:of(?:the)?month)?|schedule|(?:毎月の)?(?:実行|クロール|巡回)日|スケジュール"
    ),
    # Such a column holds the addresses or else the names.
    "site": re.compile(_SITE),
}
_DAYS = re.compile(r"[\d\s,、~〜-]+|all|none")
_BARE_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)*\.[^\W\d_][\w-]+|\d+(?:\.\d+){3})(?::\d+)?(?:/\S*)?")


class ListedSite(NamedTuple):
    """A row as it was written. `line` is "12", or "Sites:12" in a sheet called Sites."""

    line: str
    address: str
    name: str = ""
    client: str = ""
    days: str = ""


def read_site_list(data: bytes, encoding: str = "") -> list[ListedSite | Rejected]:
    """The rows in the file's order. A workbook's sheets of notes are left out."""
    with open_tables(data, check_encoding(encoding), _text_table) as tables:
        sheets = [_Sheet(table) for table in tables]
        lists = [sheet for sheet in sheets if sheet.is_list] or sheets
        rows = list(islice((row for sheet in lists for row in sheet.sites()), MAX_SITES + 1))
    if len(rows) > MAX_SITES:
        raise Refusal("The list has more than %(limit)s sites. Split it up.", limit=MAX_SITES)
    if not rows:
        raise Refusal("The list names no site. Each row needs an address, such as https://www.example.com/.")
    return rows


def _address_in(cell: str) -> str:
    """The URL, or the host name that stands for one. "" for other text."""
    text = unwrap(cell)
    if URL.match(text):
        return text
    text = text.translate(NARROW)
    return text if _BARE_HOST.fullmatch(text) and with_scheme(text) != text else ""


def _meaning(header: str) -> str | None:
    """A remark in brackets does not count, as in "Client (optional)"."""
    name = plain_name(re.sub(r"(?<=\S)\s*[(（【\[].*", "", header[:200]))
    return next((field for field, pattern in _HEADERS.items() if pattern.fullmatch(name)), None)


def _text_table(name: str, text: str) -> Table:
    """It is split in the way that leaves the most addresses alone in their cells."""
    tables = [delimited_table(name, text, delimiter) for delimiter in DELIMITERS if delimiter in text]
    lines = delimited_table(name, text, "")

    def fit(table: Table) -> tuple[int, int, int]:
        rows = list(islice(table.rows(), SAMPLE_ROWS))
        alone = [row for row in rows if any(re.fullmatch(r"[^\s,;|]+", _address_in(c)) for c in row.cells.values())]
        headers = max((len(set(map(_meaning, row.cells.values())) - {None}) for row in rows), default=0)
        return headers if headers > 1 else 0, len(alone), sum(len(row.cells) > 1 for row in alone) * table.delimited

    return max([Table(name, lambda: _labelled_rows(lines)), *tables], key=fit)


def _labelled_rows(lines: Table) -> Iterator[Row]:
    """Lines of a plain list, on which a name may stand before or after the address."""
    for row in lines.rows():
        words = END_COMMENT.split(row.cells[0])[0].split()
        address = next(filter(is_url, words), None) or next(filter(_address_in, words[:1]), None)
        if row.is_comment() or not address or sum(map(is_url, words)) > 1:
            yield row
        else:
            name = re.sub(r"^(?:[-*•・]|\d+[.)])(?: |$)", "", " ".join(word for word in words if word != address))
            yield Row(row.number, {0: address} | ({1: name} if (name := name.strip("-–—:：、 ")) else {}))


class _Sheet:
    """A table, with the column of each field."""

    def __init__(self, table: Table) -> None:
        self._table = table
        sample = [row for row in islice(table.rows(), SAMPLE_ROWS) if not row.is_comment()]
        plain = [row for row in sample if not any(map(_address_in, row.cells.values()))]
        self._header = max([Row(0, {}), *plain], key=lambda row: (n := len(self._named(row)), n and len(row.cells)))
        if len(self._named(self._header)) == 1 and sample.index(self._header) > plain.index(self._header):
            self._header = Row(0, {})  # a row of the list whose name happens to be such a word
        body = [row for row in sample if row.number > self._header.number or len(row.cells) > 1]
        found = Counter(index for row in body for index, cell in row.cells.items() if _address_in(cell))
        self._columns = self._find_columns(body, found)
        self.is_list = bool(found) and (bool(self._header.cells) or 2 * max(found.values()) > len(body))

    @staticmethod
    def _named(row: Row) -> dict[str, int]:
        return {field: index for index, cell in reversed(row.cells.items()) if (field := _meaning(cell))}

    def _find_columns(self, body: list[Row], found: Counter[int]) -> dict[str, int]:
        columns = self._named(self._header)
        if "address" in columns and found and columns["address"] not in found:  # a postal one
            del columns["address"]
        if "address" not in columns:
            if not found:
                return {}
            columns["address"] = columns["site"] if columns.get("site") in found else self._fullest(body, found)
        if columns.get("site", columns["address"]) != columns["address"]:
            columns.setdefault("name", columns["site"])
        if len(self._header.cells) > 1:
            return columns
        return columns | self._unheaded(body, columns["address"])

    def _fullest(self, body: list[Row], found: Counter[int]) -> int:
        """A name may look like a host's, so whole URLs count first."""
        counts = Counter(index for row in body for index, cell in row.cells.items() if is_url(cell)) or found
        rivals = sorted(index for index, count in counts.items() if 2 * count > max(counts.values()))
        if len(rivals) > 1:
            raise Refusal(
                "Several columns hold addresses: %(columns)s. Head the right one “URL”.",
                columns=", ".join(f"{self._table.name} {letters(index)}".strip() for index in rivals[:20]),
            )
        return rivals[0]

    @staticmethod
    def _unheaded(body: list[Row], address: int) -> dict[str, int]:
        """A column of days is known by its cells, unless it numbers the rows. The others are name and client."""
        rows = [row for row in body if _address_in(row.cells.get(address, ""))]
        used = {index for row in rows for index in row.cells}
        first = min(used, default=0)
        first += first < address and all(row.cells.get(first, "").rstrip(".").isdigit() for row in rows)
        others = [index for index in range(first, max(used, default=0) + 1) if index != address]

        def holds_days(index: int) -> bool:
            cells = [_plain_days(row.cells[index]) for row in rows if index in row.cells]
            return 2 * sum(bool(_DAYS.fullmatch(cell)) for cell in cells) > len(cells)

        days = list(filter(holds_days, others))
        texts = [index for index in others if index not in days]
        if days[1:] and texts and texts[-1] > days[0]:
            raise Refusal("It is unclear which column holds the run days. Give the list a header.")
        return dict(zip(("name", "client"), texts, strict=False)) | ({"days": days[0]} if days else {})

    def sites(self) -> Iterator[ListedSite | Rejected]:
        if not self._columns:
            return
        begun = False
        for row in self._table.rows():
            cell, first = row.cells.get(self._columns["address"], ""), next(iter(row.cells.values()))
            # Above a header that was sorted into the list, there are sites. A title has one cell, or a label.
            is_title = row.number < self._header.number and (len(row.cells) == 1 or first.endswith((":", "：")))
            is_rule = not plain_name("".join(row.cells.values()))
            if is_title or is_rule or row.is_comment() or row.cells == self._header.cells:
                continue
            if _address_in(cell) or is_attempt(cell):
                begun = True
            elif not (begun or 0 < self._header.number < row.number) or TOTAL.fullmatch(plain_name(first)):
                continue
            yield self._site(row)

    def _site(self, row: Row) -> ListedSite | Rejected:
        line, columns = self._table.line(row), self._columns
        cells = {field: row.cells.get(columns.get(field, -1), "") for field in ("name", "client", "days")}
        cell, last = row.cells.get(columns["address"], ""), max([*self._header.cells, *columns.values()])
        beyond = [text for index, text in row.cells.items() if index > last]
        if columns.get("days") == last and all(re.fullmatch(r"[\d-]+", text) for text in beyond):
            cells["days"] = ",".join(filter(None, [cells["days"], *beyond]))  # 1,15 without quotes around it
        elif beyond and self._table.delimited and self._header.cells:
            return self._rejected(row, Message("The row has more cells than the header. Put commas in double quotes."))
        if any(UNREADABLE in text for text in (cell, *cells.values())):
            return self._rejected(row, Message("The row holds a damaged character."))
        if not cell:
            return self._rejected(row, Message("The row has no address."))
        if len((address := _address_in(cell) or cell).split()) > 1 and is_url(cell):
            return self._rejected(
                row, Message("It is unclear where the URL ends. Put other text in a column of its own.")
            )
        name, client = (" ".join(cells[field].strip(PADDING).split()) for field in ("name", "client"))
        # A workbook gives a linked name as its link.
        return ListedSite(line, address, "" if is_url(name) else name, client, _plain_days(cells["days"]))

    def _rejected(self, row: Row, reason: Message) -> Rejected:
        return rejected(self._table.line(row), ", ".join(row.cells.values()), reason)


def _plain_days(text: str) -> str:
    """As `parse_days` reads them, from the ways in which people write them in a sheet."""
    text = unicodedata.normalize("NFKC", text).lower()
    if plain_name(text) in ("毎日", "daily", "everyday"):
        return "all"
    if text == "なし":
        return "none"
    return re.sub("[;・]", ",", re.sub(r"^毎月|(?<=\d)(?:日|st|nd|rd|th)", "", text)).strip("-ー— ")
