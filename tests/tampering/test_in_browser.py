"""The signs that only Chromium shows."""

import base64

import pytest

from knugi.models import Finding
from tests.browser_checks.conftest import STYLE, chromium, lodge  # noqa: F401
from tests.tampering.test_stories import FIXED, NEW, finding

pytestmark = pytest.mark.usefixtures("chromium", "no_parser_in_the_worker")


def sends_to(url):
    return f"window['loca'+'tion']=atob('{base64.b64encode(url.encode()).decode()}')"


def test_a_changed_file_sends_visitors_from_search_away(lodge, stranger, watch, hour):  # noqa: F811
    watch(lodge.urls[:1], browser_check=True)
    assert hour() == []
    lodge.file("/app.1a.js", f"if(/goo.le/.test(document.referrer)){sends_to(stranger.url('/prize'))}")
    assert hour() == NEW
    assert "sends visitors from search to “hxxp://" in finding().get().detail
    lodge.restore()
    assert hour() == FIXED
    assert not stranger.log


def test_links_that_a_stylesheet_hides_and_a_script_for_everyone(lodge, sites, stranger, watch, hour):  # noqa: F811
    lodge.file("/site.css", STYLE + ".zq{position:absolute;left:-9000px}")
    watch(lodge.urls[:1], browser_check=True)
    assert hour() == []
    links = "".join(f'<a href="{stranger.url(f"/{n}")}">cheap pills</a> ' for n in range(3))
    lodge.add(f'<div class="zq">{links}</div>')
    assert hour() == NEW
    assert "hidden links to outside sites (3)" in finding().get().detail

    lodge.add(f"<script>{sends_to(sites(8).url('/'))}</script>")
    assert hour() == []
    assert "A script on the page / sends visitors to “hxxp://" in finding().get().detail
    assert [each.code for each in Finding.objects.open_errors()] == ["tampered"]
    lodge.restore()
    assert hour() == FIXED
    assert not stranger.log


def test_one_link_in_the_colour_of_the_page(lodge, stranger, watch, hour):  # noqa: F811
    lodge.file("/site.css", "body{background:#fff;color:#222}")
    watch(lodge.urls[:1], browser_check=True)
    assert hour() == []
    lodge.add(f'<div><a style="color:#fff" href="{stranger.url("/")}">cheap pills</a></div>')
    assert hour() == NEW


def test_hidden_links_that_a_script_writes(lodge, sites, stranger, watch, hour):  # noqa: F811
    def writing(site, attributes=""):
        links = "".join(f'<a {attributes} href="{site.url(f"/{n}")}">cheap pills</a>' for n in range(3))
        return f"document.write('<div style=position:absolute;left:-9000px>{links}</div>')"

    watch(lodge.urls[:1], browser_check=True)
    assert hour() == []
    lodge.file("/app.1a.js", writing(sites(8), "class=button"))
    assert hour() == []
    lodge.file("/app.1a.js", writing(stranger))
    assert hour() == NEW
    lodge.restore()
    assert hour() == FIXED
    assert not stranger.log
