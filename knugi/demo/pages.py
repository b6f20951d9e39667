"""The sample shop's pages, and what goes wrong with them. Tea is marked up in JSON-LD, and teaware in Microdata."""

import json
from dataclasses import dataclass, field
from typing import Any

from knugi.demo.catalogue import ENTRIES, LANGUAGES, SHOP, Entry
from knugi.demo.texts import TEXTS


@dataclass
class ShopPage:
    """`data` is its JSON-LD, and `finish` is what follows the last value in that."""

    origin: str
    language: str
    entry: Entry
    title: str
    canonical: str
    price: int | None
    paragraphs: list[str]
    data: dict[str, Any] = field(default_factory=dict)
    microdata: bool = False
    noindex: bool = False
    has_cart: bool = True
    hidden_links: tuple[str, ...] = ()
    status: int = 200
    version: int = 1
    finish: str = "}"

    @property
    def json_ld(self) -> str:
        if not self.data:
            return ""
        data = {"@context": "https://schema.org"} | self.data
        # A new version writes the same data in another order and layout, which is no change.
        text = json.dumps(data, ensure_ascii=False, indent=2 * self.version, sort_keys=self.version > 1)
        return text.removesuffix("\n}") + self.finish


def build(origin: str) -> dict[str, ShopPage]:
    """Sound pages, by path."""
    return {f"/{language}/{entry.path}": _page(origin, language, entry) for language in LANGUAGES for entry in ENTRIES}


def _page(origin: str, language: str, entry: Entry) -> ShopPage:
    name, url = entry.name[language], f"{origin}/{language}/{entry.path}"
    paragraphs = [entry.about[language], TEXTS[entry.path][LANGUAGES.index(language)]]
    page = ShopPage(origin, language, entry, f"{name} | {SHOP[language]}", url, entry.price, paragraphs)
    if not entry.path:
        page.data = {"@type": "WebSite", "name": SHOP[language], "url": url}
    elif entry.price and entry.path.startswith("tea/"):
        offer = {"@type": "Offer", "price": entry.price, "priceCurrency": "JPY"}
        page.data = {"@type": "Product", "name": name, "description": entry.about[language], "offers": offer}
        page.data["image"] = f"{origin}/photo.svg"
    elif entry.price:
        page.microdata = True
    return page


def hide_teas(pages: dict[str, ShopPage], *, hidden: bool) -> None:
    for path, page in pages.items():
        if "/tea/" in path and page.price:
            page.noindex = hidden


def deploy_badly(pages: dict[str, ShopPage]) -> None:
    for path, page in pages.items():
        page.version = 2  # harmless: a generator tag, a banner, and the JSON-LD laid out anew
        if path.startswith("/en/tea/") and page.price:
            del page.data["offers"]["price"]
        if path.startswith("/ja/teaware/") and page.price:
            page.paragraphs = []
        if path.startswith("/ja/tea/"):
            page.has_cart = False  # with the banner, it shows as a site change too
    pages["/ja/brewing/"].title = pages["/ja/brewing/"].title.replace(" | ", "\n  | ")  # harmless too

    pages["/ja/tea/"].noindex = pages["/ja/teaware/"].noindex = True
    pages["/ja/tea/sencha/"].price = pages["/ja/tea/sencha/"].data["offers"]["price"] = 12
    pages["/en/teaware/kyusu/"].microdata = False
    pages["/ja/"].finish = ",\n}"
    pages["/en/shipping/"].status = 404
    pages["/en/brewing/"].canonical = "https://staging.example.com/en/brewing/"


def tamper(pages: dict[str, ShopPage]) -> None:
    for language in LANGUAGES:
        pages[f"/{language}/"].hidden_links = tuple(f"https://{name}.example/" for name in ("pills", "casino", "loans"))
