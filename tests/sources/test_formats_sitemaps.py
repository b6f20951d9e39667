import gzip
from datetime import datetime

import pytest

from knugi.messages import Refusal
from knugi.sources.formats import Child, Listed, Rejected, WebPage, read_document

SITE = "https://example.com"
A, B = f"{SITE}/a", f"{SITE}/b"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def urlset(*records):
    body = "".join(f"<url>{r if r.startswith('<') else f'<loc>{r}</loc>'}</url>\n" for r in records)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{body}</urlset>'


def read(text):
    return list(read_document(text.encode() if isinstance(text, str) else text, base=f"{SITE}/sitemap.xml"))


def urls(text):
    return [entry.url for entry in read(text)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\n\n " + DECLARATION + urlset(A, B),
        DECLARATION + '<?xml-stylesheet href="s.xsl"?><!-- <html> -->' + urlset(A, B) + "<!-- cached --><br>\0",
        "<br />\n<b>Warning</b>: see https://php.test<br />\n" + DECLARATION + urlset(A, B),
        "This XML file does not appear to have any style information.\n" + urlset(A, B),
        DECLARATION + urlset(A) + DECLARATION + urlset(B),
        DECLARATION.replace("UTF-8", "utf-16") + urlset(A, B),
        f"<m:urlset xmlns:m='x'><m:url><m:loc>{A}</m:loc></m:url><m:url><m:loc>{B}</m:loc></m:url></m:urlset>",
        f"<URLSET><URL><LOC>{A}</LOC></URL><url><Loc>{B}</Loc></url></URLSET>",
        urlset(f"<image:image><image:loc>{A}.jpg</image:loc></image:image><loc>{A}</loc>", B),
        urlset(f"<image:loc>{A}.jpg</image:loc><xhtml:link href='{B}'/><link href='{B}'/><loc>{A}</loc>", B),
        urlset(f"<loc>{A}</loc><news:title>R&D&nbsp;\x0b&#0;</news:title>", f"\n <![CDATA[ {B} ]]>\n"),
        urlset("/a", f"{SITE}/<!-- x -->&#98;"),
        f"<rss><channel><link>{SITE}</link><image><url>{A}.png</url></image><item><link>{A}</link>"
        f"<guid>{SITE}/?p=1</guid></item><item><link/><atom:link href='{A}'/><guid>{B}</guid></item></channel></rss>",
        f"<rdf:RDF><channel><link>{SITE}</link></channel><item><link>{A}</link></item><item>"
        f"<link>https://tracker.test/</link><feedburner:origLink>{B}</feedburner:origLink></item></rdf:RDF>",
        f"<feed xml:base='{SITE}/x/'><link href='{SITE}'/><entry><link rel='edit' href='e'/><link href='../a'/></entry>"
        f"<entry xml:base='/'><source><link href='s'/></source><link type='application/pdf' href='b.pdf'/>"
        "<link rel='alternate' type='text/html' href='b'/></entry></feed>",
    ],
)
def test_sitemaps_and_feeds_as_sites_serve_them_give_their_pages(text):
    assert urls(text) == [A, B]


@pytest.mark.parametrize(
    ("declared", "saved"), [("Shift_JIS", "cp932"), ("EUC-JP", "euc_jp"), ("UTF-16", "utf-16"), ("UTF-8", "utf-8-sig")]
)
def test_the_declared_encoding_is_honoured(declared, saved):
    text = DECLARATION.replace("UTF-8", declared) + urlset(f"{SITE}/商品")
    assert urls(text.encode(saved)) == [f"{SITE}/%E5%95%86%E5%93%81"]


def test_gzip_is_unpacked_even_twice_over_or_with_a_tail():
    packed = gzip.compress(urlset(A).encode())
    assert urls(packed) == urls(gzip.compress(packed)) == urls(packed + b"<!-- cached -->") == [A]


def test_ampersands_survive_escaped_or_not():
    assert urls(urlset(f"{A}?x=1&copy=2&amp;z=3", f"<loc><![CDATA[{B}?x&y]]></loc>")) == [
        f"{A}?x=1&copy=2&z=3",
        f"{B}?x&y",
    ]


def test_a_feed_dates_a_page_by_its_last_edit_and_never_by_its_publication():
    dates = ["<pubDate>Mon, 06 May 2024 07:00:00 GMT</pubDate>", "<dc:date>2024-05-06</dc:date>"]
    dates.append(dates[0] + "<atom:updated>2024-06-01T00:00:00Z</atom:updated>")
    items = "".join(f"<item><link>{A}</link>{date}</item>" for date in dates)
    edited = datetime.fromisoformat("2024-06-01T00:00:00Z")
    assert [entry.lastmod for entry in read(f"<rss><channel>{items}</channel></rss>")] == [None, None, edited]


def test_an_index_yields_children():
    text = f"<sitemapindex><sitemap><loc>{A}.xml</loc></sitemap><sitemap><loc>b.xml</loc></sitemap></sitemapindex>"
    assert read(text) == read(text.replace("sitemapindex", "urlset")) == [Child(f"{A}.xml"), Child(f"{B}.xml")]


def test_a_cut_document_after_a_whole_one_is_noticed():
    with pytest.raises(Refusal, match="cut short"):
        read(urlset(A) + urlset(B)[:-12])


@pytest.mark.parametrize("text", [urlset(), "<urlset/>", "<rss><channel/></rss>"])
def test_an_empty_sitemap_is_sound(text):
    assert read(text) == []


def test_bad_entries_are_reported_with_their_lines():
    entries = read(DECLARATION + urlset("None", "www.example.com/a", "<lastmod>2024</lastmod>", A))
    assert [(type(e), e.line) for e in entries] == [(Rejected, "3"), (Rejected, "4"), (Rejected, "5"), (Listed, "6")]


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE urlset [<!ENTITY inner "x"><!ENTITY outer SYSTEM "{secret.as_uri()}">]>'
    entries = read(doctype + urlset(f"{SITE}/&inner;", f"{SITE}/&outer;", A))
    assert [type(entry) for entry in entries] == [Rejected, Rejected, Listed]
    assert "secret" not in repr(entries)


def test_a_sitemap_cut_anywhere_yields_only_whole_urls_and_then_refuses():
    data = urlset(A, f"{SITE}/商品", B).encode()
    whole = urls(data)
    for length in range(len("<urlset "), len(data)):
        found = []
        with pytest.raises(Refusal, match="cut short"):
            found.extend(entry.url for entry in read_document(data[:length]))
        assert found == whole[: data[:length].count(b"</url>")]


@pytest.mark.parametrize(
    ("lastmod", "latest"),
    [
        ("2024", "2024-12-31T23:59:59-12:00"),
        ("2024-02", "2024-02-29T23:59:59-12:00"),
        ("2024-05-06", "2024-05-06T23:59:59-12:00"),
        ("2024/5/6", "2024-05-06T23:59:59-12:00"),
        ("2024-05-06+09:00", "2024-05-06T23:59:59+09:00"),
        ("2024-05-06T07:08+09:00", "2024-05-06T07:08:59+09:00"),
        (" 2024-05-06T07:08:09.1234567Z ", "2024-05-06T07:08:09.123456Z"),
        ("2024-05-06 07:08:09", "2024-05-06T07:08:09-12:00"),
        ("Mon, 06 May 2024 07:08:09 +0900", "2024-05-06T07:08:09+09:00"),
        *((nonsense, None) for nonsense in ("", "yesterday", "0000-00-00", "2024-02-30", "9999-12-31")),
    ],
)
def test_lastmod_is_the_latest_time_that_it_could_mean(lastmod, latest):
    [entry] = read(urlset(f"<loc>{A}</loc><lastmod>{lastmod}</lastmod>"))
    assert entry.lastmod == (latest and datetime.fromisoformat(latest))


@pytest.mark.parametrize(
    "text",
    [
        "<!DOCTYPE html><title>x</title><script>'<urlset>'</script>",
        DECLARATION + '<html xmlns="http://www.w3.org/1999/xhtml"/>',
        "<h1>Not found</h1>",
        f"Notice: x\n<html>\n{A}\n</html>",
    ],
)
def test_a_web_page_is_told_apart(text):
    with pytest.raises(WebPage):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"), [(DECLARATION + "<Error/>", "not a sitemap"), ("<urlset>" + "<a>" * 200, "nested")]
)
def test_other_xml_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        read(text)


@pytest.mark.parametrize("flaw", ["<t>1 < 2</t>", "<t>棚<br>板</t>", "<t a=b/>", "</t>"])
def test_a_broken_entry_loses_no_other_and_is_refused(flaw):
    bad = f"<item>{flaw}<link>{SITE}/lost</link></item>"
    items = [f"<item><link>{A}</link></item>", bad, "<item><link>b.html</link></item>", bad]
    found = read_document("\n".join([f"<rss xml:base='{SITE}'><channel>", *items, "</channel></rss>"]).encode())
    assert [(e.line, getattr(e, "url", None)) for e in found] == [
        ("2", A),
        ("3", None),
        ("4", f"{B}.html"),
        ("5", None),
    ]


def test_an_entry_that_is_left_open_loses_no_other():
    assert urls(f"<urlset><url><loc>{A}</loc><url><loc>{B}</loc></urlset>") == [A, B]


def test_entries_that_an_unclosed_section_takes_in_make_the_reading_partial():
    with pytest.raises(Refusal, match="Others were lost"):
        read(f"<urlset><url><loc>{A}</loc><t><![CDATA[</url><url><loc>{B}</loc></url><url><t>]]></x></url></urlset>")


def test_an_index_that_calls_its_children_urls_still_yields_children():
    assert read(urlset(f"{A}.xml").replace("urlset", "sitemapindex")) == [Child(f"{A}.xml")]
    assert urls(urlset(f"{A}.xml")) == [f"{A}.xml"]


@pytest.mark.parametrize(("declaration", "saved"), [("", "euc_jp"), (DECLARATION, "utf-8")])
def test_the_servers_charset_counts_where_the_file_declares_none(declaration, saved):
    [page] = read_document((declaration + urlset(f"{SITE}/棚")).encode(saved), content_type="text/xml; charset=EUC-JP")
    assert page.url == f"{SITE}/%E6%A3%9A"


def test_an_entry_that_breaks_after_its_address_keeps_it():
    found = read_document(urlset(f"<loc>{A}</loc><image:title><新作</image:title>", B).encode())
    assert [entry.url for entry in found] == [A, B]
