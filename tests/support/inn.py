"""A Japanese inn's site, written in tables and divs with a long footer, and the means to edit it."""

import json
import random
import re

from tests.support.sites import Answer

WORDS = [
    "露天風呂",
    "から",
    "山あいの",
    "景色を",
    "眺めながら",
    "季節の",
    "会席を",
    "お楽しみ",
    "ください",
    "静かな",
    "和室で",
    "ゆっくりと",
    "過ごせます",
    "源泉",
]
MENU = {"/": "ホーム", "/room/0": "客室", "/news.php?id=0": "お知らせ", "/access": "交通のご案内"}
FOOTER = [
    "〒000-0000 山の上町一丁目二番地三号 くぬぎの宿 予約係 受付時間は午前九時から午後八時まで",
    "チェックインは午後三時から、チェックアウトは午前十時までです。ご到着が遅れる場合はお電話ください。",
    "キャンセル料は三日前から発生します。詳しくは宿泊約款をご覧いただくか、予約係までお問い合わせください。",
]


def prose(seed, paragraphs=3):
    pick = random.Random(seed)
    return "".join(f"<p>{''.join(pick.choices(WORDS, k=20))}。</p>" for _ in range(paragraphs))


def framed(name, body, head="", url=""):
    menu = "".join(f'<td><a href="{to}">{label}</a></td>' for to, label in MENU.items())
    canonical = url and f'<link rel="canonical" href="{url}">'
    return (
        f'<html><head><title>{name}｜くぬぎの宿</title><meta name="description" content="{name}のご案内">{canonical}'
        f'<script src="/gtag/js?id=G-KUNUGI1234"></script>{head}</head><body><table><tr>{menu}</tr></table>'
        f'<div class="honbun"><h1>{name}</h1>{body}</div><div class="ashi">{"<br>".join(FOOTER)}</div></body></html>'
    )


def room_markup(name, price):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "JPY"}
    item = {"@context": "https://schema.org", "@type": "Product", "name": name, "image": "/a.png", "offers": offer}
    return f'<script type="application/ld+json">{json.dumps(item)}</script>'


class Inn:
    """A front page, an access page that links to the rest, eight rooms and six articles, served by `site`."""

    def __init__(self, site):
        self.site = site
        pages = {"/": ("山の温泉旅館", ""), "/access": ("交通", "")}
        pages |= {f"/room/{n}": (f"客室{n}号", room_markup(f"客室{n}号", 20000 + n)) for n in range(8)}
        pages |= {f"/news.php?id={n}": (f"お知らせ第{n}号", "") for n in range(6)}
        self._sound = {path: framed(name, prose(path), head, site.url(path)) for path, (name, head) in pages.items()}
        contents = "".join(f'<a href="{path}">{name}</a>' for path, (name, _) in pages.items() if path not in MENU)
        self._sound["/access"] = self._sound["/access"].replace("</h1>", f"</h1>{contents}")
        site.routes["/gtag/js?id=G-KUNUGI1234"] = Answer(b"void 0", headers={"Content-Type": "text/javascript"})
        self.urls = [site.url(path) for path in pages]
        self.restore()

    def restore(self):
        self.html = dict(self._sound)
        self.site.routes |= {path: Answer(html.encode()) for path, html in self.html.items()}

    def paths(self, where):
        return [path for path in self.html if re.match(where, path)]

    def edit(self, where, pattern, replacement):
        """In every page whose path starts with a match of `where`."""
        for path in self.paths(where):
            edited = re.sub(pattern, replacement, self.html[path])
            assert edited != self.html[path]
            self.html[path], self.site.routes[path] = edited, Answer(edited.encode())

    def answer(self, where, answer):
        self.site.routes |= dict.fromkeys(self.paths(where), answer)
