"""The pages that the benchmarks serve. Each URL has a title of its own, so none is stored as a repeat of another."""

import json
import math
import random
import re
from collections.abc import Callable
from pathlib import Path

MEDIAN_BYTES = 180_000
NEW_PAGES = 1_000_000
_WORDS = (
    "oak",
    "acorn",
    "leaf",
    "bark",
    "root",
    "branch",
    "forest",
    "timber",
    "木材",
    "どんぐり",
    "送料無料",
    "在庫あり",
)

PageMaker = Callable[[int], bytes]


def generated() -> PageMaker:
    """A median of 180 KB, half of it script and style as on real sites. Every third page has structured data."""
    chance = random.Random(1)
    sizes = sorted(chance.lognormvariate(0, 0.6) for _ in range(41))
    bodies = [_body(chance, int(MEDIAN_BYTES * size / sizes[20])) for size in sizes]
    return lambda number: _head(number) + bodies[number % len(bodies)]


def tiny() -> PageMaker:
    return lambda number: _head(number) + b"<body><h1>Oak</h1></body></html>"


def linked() -> PageMaker:
    """Small, with a menu and links to its neighbours and earlier pages. From `NEW_PAGES` on, with a dead link too."""

    def make(number: int) -> bytes:
        # A site may end at any thousand.
        near = [max(1, number - 1), number + bool((number + 1) % 1000)]
        earlier = random.Random(number).choices(range(1, max(2, number)), k=20)
        others = ["/gone"] if number >= NEW_PAGES else [f"/p/{n}" for n in (*near, *earlier)]
        links = "".join(f'<a href="{path}">{path}</a>' for path in ["/", *(f"/p/{n}" for n in range(1, 30)), *others])
        head = f'<title>Oak {number}</title><meta name="description" content="All about oak number {number}">'
        return f"<!doctype html><html><head>{head}</head><body><h1>Oak {number}</h1>{links}</body></html>".encode()

    return make


def from_folder(folder: Path) -> PageMaker:
    files = [path.read_bytes() for path in sorted(folder.glob("*.html"))]
    if not files:
        raise SystemExit(f"There is no .html file in {folder}.")
    cuts = [match.end() if (match := re.search(rb"<title[^>]*>", file, re.I)) else 0 for file in files]
    parts = [(file[:cut], file[cut:]) for file, cut in zip(files, cuts, strict=True)]
    return lambda number: (b"%d " % number).join(parts[number % len(parts)])


def _head(number: int) -> bytes:
    name = f"くぬぎの薪 {number}"
    tags = [
        f'<!doctype html><html lang="ja"><head><meta charset="utf-8"><title>{name} | Oak goods</title>',
        f'<meta name="description" content="{name} は、よく乾かした広葉樹の薪です。全国に送料無料でお届けします。">',
        f'<link rel="canonical" href="/p/{number}"><link rel="alternate" hreflang="ja" href="/p/{number}">',
        f'<link rel="alternate" hreflang="en" href="/en/p/{number}"><meta property="og:title" content="{name}">',
        f'<meta property="og:type" content="website"><meta property="og:image" content="/i/{number}.jpg">',
    ]
    if number % 3 == 0:
        offer = {"@type": "Offer", "price": 1000 + number, "priceCurrency": "JPY"}
        rating = {"@type": "AggregateRating", "ratingValue": 4.5, "reviewCount": 12}
        crumbs = [{"@type": "ListItem", "position": n, "name": f"Shelf {n}", "item": f"/c/{n}"} for n in (1, 2, 3)]
        graph = [
            {"@type": "Product", "name": name, "image": f"/i/{number}.jpg", "offers": offer, "aggregateRating": rating},
            {"@type": "BreadcrumbList", "itemListElement": crumbs},
        ]
        data = json.dumps({"@context": "https://schema.org", "@graph": graph}, ensure_ascii=False)
        tags.append(f'<script type="application/ld+json">{data}</script>')
    return "".join(tags).encode() + b"</head>"


def _body(chance: random.Random, size: int) -> bytes:
    def words(count: int) -> str:
        return " ".join(chance.choices(_WORDS, k=count))

    def fill(part: Callable[[int], str], share: float) -> str:
        return "".join(part(n) for n in range(math.ceil(size * share / len(part(100).encode()))))

    def card(n: int) -> str:
        heading = f"<h2>{words(3)}</h2>" if n % 15 == 0 else ""
        link = f'<a class="card__link" href="/p/{n}"><img src="/i/{n}.jpg" alt="{words(2)}"><span>{words(3)}</span></a>'
        return f'{heading}<div class="card card--{n % 7}" data-id="{n}">{link}<p>{words(20)}</p></div>\n'

    style = fill(lambda n: f".card--{n}>a:hover{{margin:{n}px;color:#{n:06x}}}", 0.15)
    script = fill(lambda n: f'window.state[{n}]={{"id":{n},"label":"{words(4)}","ready":n<{n}}};', 0.35)
    return f"<body><h1>{words(4)}</h1><style>{style}</style>{fill(card, 0.5)}<script>{script}</script></body>".encode()
