"""Everything that a user reads has its Japanese. When one of these fails, run `make messages` and translate."""

import ast
import json
import re
import shutil
import subprocess
from contextlib import chdir
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from django.core.management import call_command

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.management.commands.makemessages import SENTENCE_MAKERS, SOURCES
from knugi.models.jobs import Job
from tests.admin.walking import addresses
from tests.support.installation import ROOT
from tests.support.needs import need
from tests.support.sites import html, redirect, text

CATALOGUE = Path("knugi/locale/ja/LC_MESSAGES/django.po")
# Two words in a row, the second not a name. Examples of what to type are the only English that belongs.
ENGLISH = re.compile(r"\b[A-Za-z]+ [a-z]{2,}\b")
TO_TYPE = re.compile(r"\d+ days ago")


def gettext_tool(name, *args):
    done = subprocess.run([need(shutil.which(name), "GNU gettext"), *args], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def entries(compiled):
    return {source: words for source, words in GNUTranslations(BytesIO(compiled))._catalog.items() if source}


def compile_entries(catalogue):
    return entries(gettext_tool("msgfmt", "--check-format", "--output-file=-", catalogue))


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """The catalogue as `make messages` would leave it, made in a copy of the sources."""
    need(shutil.which("xgettext"), "GNU gettext")
    copy = tmp_path_factory.mktemp("sources")
    for source in SOURCES:
        shutil.copytree(ROOT / source, copy / source, ignore=shutil.ignore_patterns("__pycache__"))
    with chdir(copy):
        call_command("makemessages", locale=["ja"], verbosity=0)
    return copy / CATALOGUE


@pytest.mark.parametrize("flaw", ["--untranslated", "--only-fuzzy"])
def test_every_string_in_the_sources_is_translated(fresh, flaw):
    assert gettext_tool("msgattrib", flaw, fresh).decode() == ""


def test_the_compiled_catalogue_holds_the_present_strings_and_no_others(fresh):
    shipped = entries((ROOT / CATALOGUE).with_suffix(".mo").read_bytes())
    assert shipped == compile_entries(ROOT / CATALOGUE) == compile_entries(fresh)


def test_translations_keep_their_placeholders_and_markup():
    def marks(sentence):
        return sorted(re.findall(r"%\(\w+\)\w|%.?|\{\w+\}|</?\w+>", sentence))

    for source, japanese in compile_entries(ROOT / CATALOGUE).items():
        english = source[0] if isinstance(source, tuple) else source
        assert marks(japanese) == marks(english), english


def test_every_template_of_a_message_is_where_the_catalogue_looks():
    def name(node):
        return ast.unparse(node).rpartition(".")[2]

    hidden = []
    for path in set((ROOT / "knugi").rglob("*.py")) - {ROOT / "knugi/messages.py"}:
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                # One with a constructor of its own takes no template.
                case ast.ClassDef() if node.name not in SENTENCE_MAKERS and "def __init__" not in ast.unparse(node):
                    hidden += [f"{path}:{node.lineno}" for base in node.bases if name(base) in SENTENCE_MAKERS]
                case ast.Call(args=[ast.Constant(), *_]):
                    pass
                case ast.Call() if name(node.func) in SENTENCE_MAKERS:
                    hidden.append(f"{path}:{node.lineno}")
    assert hidden == []


@pytest.fixture
def shop(site, make_product):
    """A site with no English on it, after its first crawl."""
    site.routes |= {f"/{number}": html(f"商品 {number}", body="<h1>どんぐり</h1>") for number in range(5)}
    product = make_product("どんぐり商店", [site.url(path) for path in site.routes], address=site.origin)
    api.crawl(product)
    return product


@pytest.fixture
def japanese(admin_client):
    admin_client.defaults["HTTP_ACCEPT_LANGUAGE"] = "ja,en;q=0.8"
    return admin_client


def break_and_crawl(site, product):
    item = {"@context": "https://schema.org", "@type": "Product", "offers": {"@type": "Offer", "price": "千円"}}
    site.routes |= {
        "/0": html("商品 0", '<meta name="robots" content="noindex">'),
        "/1": html("新商品", f'<script type="application/ld+json">{json.dumps(item)}</script>'),
        "/2": text("", 500),
        "/3": redirect("/3"),
    }
    api.crawl(product)


def english_in(words):
    return ENGLISH.findall(TO_TYPE.sub("", words))


def what_is_read(page):
    """A page's text and the attributes that are shown or spoken, without its commands and addresses."""
    soup = BeautifulSoup(page, "html.parser")
    for element in soup.select("code, pre, .url"):
        element.extract()
    for attribute in ("aria-label", "title", "placeholder", "alt", "data-confirm", "data-label"):
        yield from (element[attribute] for element in soup.select(f"[{attribute}]"))
    yield from soup.stripped_strings


def test_no_screen_shows_english_to_a_japanese_browser(shop, site, japanese, admin_user):
    break_and_crawl(site, shop)
    Job.objects.create(name="毎晩", kind="crawl", product=shop, owner=admin_user, schedule="0 3 * * *")
    add_channel(shop, "webhook", site.url("/hook"), "ja")
    answers = {address: japanese.get(address) for _, address in addresses()}
    screens = {
        address: answer.text
        for address, answer in answers.items()
        if answer.status_code != 302 and answer["Content-Type"].startswith("text/html")
    }
    assert len(screens) > 30
    stray = {words: address for address, page in screens.items() for words in what_is_read(page) if english_in(words)}
    assert stray == {}


def test_the_schedule_page_uses_the_terms_that_japanese_teams_know(shop, japanese):
    words = " ".join(what_is_read(japanese.get("/admin/schedule/").text))
    terms = ["プロダクト管理", "Cron スケジュール", "毎月の実行日", "全日選択 / 解除", "列 1", "クロール間隔（秒）"]
    terms += ["自動実行", "cron 1 回あたりの URL 上限", "Cron 設定の例", "最終起動日"]
    assert [term for term in terms if term not in words] == []
    assert "手動実行" in japanese.get("/admin/knugi/run/").text


def test_an_alert_is_worded_in_its_channels_language(shop, site, sites):
    receiver = sites(9)
    receiver.routes["/hook"] = text("ok")
    add_channel(shop, "slack", receiver.url("/hook"), "ja")
    break_and_crawl(site, shop)
    (hit,) = receiver.log
    words = json.dumps(json.loads(hit.body), ensure_ascii=False)
    assert "新しいエラー" in words
    assert "ページが noindex になりました" in words
    assert "リダイレクトがループしている" in words
    assert english_in(words) == []
