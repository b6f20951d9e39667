"""The sheets of an xlsx workbook as tables.

The XML is streamed here because no library gives both linked cells and bounded memory. openpyxl's streaming mode has
no links and holds a whole row's XML; python-calamine has no HYPERLINK formulas and allocates every empty cell.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, ZipInfo

from knugi.messages import Refusal
from knugi.sources.formats.cells import PADDING, is_url
from knugi.sources.formats.columns import Row, Table, column_index
from knugi.sources.formats.entries import check_count, check_size
from knugi.sources.formats.formulas import HYPERLINK, moved, with_links

MAX_SHEETS = 200
MAX_COLUMNS = 16_384
ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
NOT_TO_THE_WEB = re.compile(r'[^(]*\(\s*"(?!http)', re.I)
DIGITS = "0123456789"

Links = dict[tuple[int, int], str]


class Relation(NamedTuple):
    kind: str
    target: str


def workbook_tables(archive: ZipFile) -> list[Table]:
    """Nothing for other Office documents, such as Word files and binary workbooks."""
    book = next((r.target for r in _relations(archive, "").values() if r.kind == "officeDocument"), "")
    if not book.endswith(".xml"):
        return []
    relations = _relations(archive, book)
    named = {relations[sheet["id"]]: sheet["name"] for sheet in _tags(archive, book, "sheet")}
    sheets = {relation.target: name for relation, name in named.items() if relation.kind == "worksheet"}
    if len(sheets) > MAX_SHEETS:
        raise Refusal("The workbook has more than %(limit)s sheets.", limit=MAX_SHEETS)
    shared = _Cells([], {})
    if path := next((r.target for r in relations.values() if r.kind == "sharedStrings"), None):
        for _ in _parse(archive, path, shared.parser):
            pass
    return [
        Table(name, partial(_rows, archive, path, shared.strings, _links(archive, path)))
        for path, name in sheets.items()
    ]


def _part(archive: ZipFile, path: str) -> ZipInfo | None:
    """Case makes no difference in the name of a part, and some programs write its slashes backwards."""
    wanted = path.lower()
    return next((part for part in archive.infolist() if part.filename.lower().replace("\\", "/") == wanted), None)


def _parse(archive: ZipFile, path: str, parser: expat.XMLParserType) -> Iterator[None]:
    """Feed a part to the parser, pausing after each chunk for the caller to take what was found."""

    def refuse(*_: object) -> None:
        raise Refusal("The workbook declares XML entities, which no spreadsheet program does.")

    parser.StartDoctypeDeclHandler = refuse
    if not (part := _part(archive, path)):
        raise BadZipFile(path)
    check_size(part.file_size)
    with archive.open(part) as file:
        while chunk := file.read(2**18):
            parser.Parse(chunk)
            yield
    parser.Parse(b"", True)
    yield


@lru_cache(maxsize=256)
def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _tags(archive: ZipFile, path: str, wanted: str) -> Iterator[dict[str, str]]:
    """The attributes of each element of this name."""
    found: list[dict[str, str]] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if name.endswith(wanted) and _local(name) == wanted:
            found.append({_local(key): value for key, value in attributes.items()})

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for _ in _parse(archive, path, parser):
        yield from found
        found.clear()


def _relations(archive: ZipFile, part: str) -> dict[str, Relation]:
    folder, name = posixpath.split(part)
    path = posixpath.join(folder, "_rels", f"{name}.rels")
    relations = {}
    for tag in _tags(archive, path, "Relationship") if _part(archive, path) else ():
        kind, target = tag["Type"].rpartition("/")[2], tag.get("Target", "")
        if kind != "hyperlink":
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        relations[tag["Id"]] = Relation(kind, target)
    return relations


def _position(reference: str) -> tuple[int, int]:
    letters = reference.rstrip(DIGITS)
    return int(reference[len(letters) :]), column_index(letters)


def _links(archive: ZipFile, path: str) -> Links:
    """The web address behind each linked cell. They are listed after the cells, so they take a pass of their own."""
    targets = {key: r.target for key, r in _relations(archive, path).items() if is_url(r.target)}
    links: Links = {}
    count = 0
    for tag in _tags(archive, path, "hyperlink") if targets else ():
        if target := targets.get(tag.get("id", "")):
            first, _, last = tag["ref"].partition(":")
            (top, left), (bottom, right) = _position(first), _position(last or first)
            rows, columns = range(top, bottom + 1), range(left, right + 1)
            check_count(count := count + len(rows) * max(len(columns), 1))
            links.update(((row, column), target) for row in rows for column in columns)
    return links


def _rows(archive: ZipFile, path: str, strings: list[str], links: Links) -> Iterator[Row]:
    cells = _Cells(strings, links)

    def parsed() -> Iterator[Row]:
        for _ in _parse(archive, path, cells.parser):
            yield from cells.rows
            cells.rows.clear()

    return with_links(parsed())


class _Cells:
    """Collects a sheet's rows, or the strings that the sheets share: both hold text in the same way."""

    def __init__(self, strings: list[str], links: Links) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.strings, self.links = strings, links
        self.rows: list[Row] = []
        self.row, self.column = Row(0, {}), -1
        self.shared = self.phonetic = False
        self.value: list[str] = []
        self.formula: list[str] = []
        # A formula that was filled down is stored once, with the row and the column of its first cell.
        self.filled: dict[str, tuple[str, int, int]] = {}
        self.filled_id = ""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        match _local(name):
            case "c":
                self.column = column_index(attributes["r"].rstrip(DIGITS)) if "r" in attributes else self.column + 1
                self.shared = attributes.get("t") == "s"
            case "v" | "t" if not self.phonetic:
                self.parser.CharacterDataHandler = self.value.append
            case "row":
                self.row, self.column = Row(int(attributes.get("r", self.row.number + 1)), {}), -1
            case "f":
                self.parser.CharacterDataHandler = self.formula.append
                self.filled_id = attributes.get("si", "")
            case "rPh":  # The reading that Japanese Excel stores beside whatever was typed.
                self.phonetic = True

    def end(self, name: str) -> None:
        match _local(name):
            case "v" | "t" | "f":
                self.parser.CharacterDataHandler = None
            case "c":
                if (text := self.cell()) and self.column < MAX_COLUMNS:
                    self.row.cells[self.column] = text
            case "row" if self.row.cells:
                self.rows.append(self.row)
            case "si":
                self.strings.append(self.take_text())
            case "rPh":
                self.phonetic = False

    def take_text(self) -> str:
        text = "".join(self.value)
        self.value.clear()
        if "_x" in text:
            text = ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
        return text.strip(PADDING)

    def cell(self) -> str:
        """A URL in full view wins over the link behind it, which goes stale when a cell is copied and retyped."""
        text = self.take_text()
        if self.shared and text:
            text = self.strings[int(text)]
        if not (self.links or self.formula or self.filled_id):
            return text
        formula = self.take_link_formula()
        if is_url(text) and not text.endswith(("…", "...")):
            return text
        return self.links.get((self.row.number, self.column)) or formula or text

    def take_link_formula(self) -> str:
        """The cell's HYPERLINK formula, unless that leads to a place in the workbook or to a mail address."""
        formula, filled_id = f"={''.join(self.formula)}", self.filled_id
        self.formula.clear()
        self.filled_id = ""
        if filled_id in self.filled and formula == "=":
            formula, row, column = self.filled[filled_id]
            return moved(formula, self.row.number - row, self.column - column)
        if not HYPERLINK.match(formula) or NOT_TO_THE_WEB.match(formula):
            return ""
        if filled_id:
            self.filled[filled_id] = (formula, self.row.number, self.column)
        return formula
