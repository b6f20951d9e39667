"""What the sample shop sells and says, and its clicks from search. Each text is given by language."""

from typing import NamedTuple

Words = dict[str, str]


def _words(ja: str, en: str) -> Words:
    return {"ja": ja, "en": en}


class Entry(NamedTuple):
    """One page in each language. `path` follows the language's folder, and only goods have a `price`, in yen."""

    path: str
    name: Words
    about: Words
    price: int | None = None


def _entry(path: str, names: tuple[str, str], ja: str, en: str, price: int | None = None) -> Entry:
    return Entry(path, _words(*names), _words(ja, en), price)


LANGUAGES = ("ja", "en")
SHOP = _words("くぬぎ茶舗", "Kunugi Tea")

ENTRIES = [
    _entry(
        "",
        ("日本茶と茶器の店", "Japanese tea and teaware"),
        "産地から届く日本茶と、毎日使える茶器。",
        "Tea from the growers, and teaware for every day.",
    ),
    _entry(
        "tea/",
        ("お茶", "Tea"),
        "煎茶、玉露、抹茶など、今年のお茶の一覧です。",
        "This year’s sencha, gyokuro, matcha and more.",
    ),
    _entry(
        "tea/sencha/",
        ("深蒸し煎茶", "Deep-steamed sencha"),
        "濃い緑色とまろやかな甘み。100 g。",
        "Deep green and mellow. 100 g.",
        1200,
    ),
    _entry(
        "tea/gyokuro/",
        ("玉露", "Gyokuro"),
        "覆いの下で育てた、うま味の濃いお茶。50 g。",
        "Grown in shade, rich and savoury. 50 g.",
        3200,
    ),
    _entry(
        "tea/matcha/", ("抹茶", "Matcha"), "石臼で挽いた薄茶用の抹茶。30 g。", "Stone-ground, for thin tea. 30 g.", 2400
    ),
    _entry(
        "tea/hojicha/",
        ("ほうじ茶", "Hojicha"),
        "茎を浅く焙じた香ばしいお茶。100 g。",
        "Lightly roasted stems. 100 g.",
        800,
    ),
    _entry(
        "tea/genmaicha/",
        ("玄米茶", "Genmaicha"),
        "炒り米を合わせた軽やかなお茶。200 g。",
        "Green tea with toasted rice. 200 g.",
        700,
    ),
    _entry(
        "tea/wakocha/",
        ("和紅茶", "Japanese black tea"),
        "渋みの少ない国産の紅茶。60 g。",
        "Soft, with little astringency. 60 g.",
        1100,
    ),
    _entry(
        "teaware/", ("茶器", "Teaware"), "急須、湯のみ、茶筅など、茶器の一覧です。", "Pots, cups, whisks and caddies."
    ),
    _entry(
        "teaware/kyusu/",
        ("常滑焼の急須", "Tokoname teapot"),
        "陶製の茶こしが付いた急須。300 ml。",
        "With a clay strainer. 300 ml.",
        5800,
    ),
    _entry(
        "teaware/yunomi/",
        ("白磁の湯のみ", "Porcelain cup"),
        "お茶の色が映える湯のみ。150 ml。",
        "White, to show the tea’s colour. 150 ml.",
        1600,
    ),
    _entry(
        "teaware/chasen/", ("茶筅", "Bamboo whisk"), "細かな泡が立つ八十本立。", "Eighty tines, for a fine foam.", 3900
    ),
    _entry(
        "teaware/caddy/",
        ("桜皮の茶筒", "Cherry-bark caddy"),
        "湿気を防ぐ中蓋付きの茶筒。",
        "With an inner lid against damp.",
        7400,
    ),
    _entry(
        "brewing/",
        ("おいしい淹れ方", "How to brew"),
        "お湯の温度と待ち時間の目安です。",
        "Water temperatures and steeping times.",
    ),
    _entry(
        "shipping/",
        ("配送と返品", "Shipping and returns"),
        "送料、お届け日数、返品のご案内です。",
        "Rates, delivery times and returns.",
    ),
]

# Clicks from search in 28 days, by path. Every other page has `FEW_CLICKS`.
CLICKS = {"/ja/": 2900, "/ja/tea/": 4200, "/ja/tea/sencha/": 1700, "/ja/teaware/": 650, "/en/tea/matcha/": 1100}
FEW_CLICKS = 25
