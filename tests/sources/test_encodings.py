import io
import zipfile
from urllib.parse import quote

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from knugi import api
from knugi.messages import Refusal
from knugi.models import Task
from knugi.models.sources import Source
from knugi.sources.formats import Listed, Rejected, read_document
from knugi.workers.foreground import run_now
from tests.sources.helpers import import_urls, paths
from tests.support.browser import console  # noqa: F401

SITE = "https://a.test/"
KOREAN = "상품"


def lines(*words):
    return "".join(f"{SITE}{word}\n" for word in words)


def work():
    return run_now(Task.objects.live().get)


@pytest.fixture
def shop(make_product):
    return make_product(days="none")


@pytest.fixture
def korean(tmp_path):
    """A list in an encoding that is never guessed."""
    (file := tmp_path / "urls.txt").write_bytes(lines(KOREAN).encode("cp949"))
    return file


@pytest.mark.parametrize("plain_rows", [0, 12_000])
@pytest.mark.parametrize(
    ("word", "codec"),
    [
        *((word, "cp1252") for word in ("fr/vêtements", "españa", "größe/übersicht", "café")),
        *((word, codec) for word in ("商品", "お知らせ", "靴") for codec in ("cp932", "euc_jp", "utf-8")),
        ("①髙", "cp932"),
    ],
)
def test_one_word_is_enough_to_tell_the_encoding_however_far_down_it_is(word, codec, plain_rows):
    document = read_document(("# a comment of some length\n" * plain_rows + lines(word)).encode(codec))
    assert (document.encoding, [entry.url for entry in document]) == (codec, [SITE + quote(word)])


@pytest.mark.parametrize("word", ["商品", "vêtements"])
def test_damaged_utf8_is_refused_until_it_is_named_and_then_loses_only_that_row(word):
    data = lines(word).encode() + SITE.encode() + b"\xe5x\n"
    with pytest.raises(Refusal, match=r"UTF-8 with damaged characters.*--encoding"):
        read_document(data)
    good, bad = read_document(data, encoding="utf-8")
    assert (good, type(bad)) == (Listed(SITE + quote(word), None, "1"), Rejected)


@pytest.mark.parametrize(("codec", "name"), [("cp932", "Shift_JIS"), ("euc_jp", "EUC-JP")])
@pytest.mark.parametrize("copies", [1, 100])
def test_japanese_with_a_character_cut_in_half_is_not_taken_for_a_western_list(codec, name, copies):
    words = ["商品一覧", "ニュース", "お問い合わせ"] * copies
    data = lines(*words).encode(codec) + (SITE + "商").encode(codec)[:-1] + b"\n"
    with pytest.raises(Refusal, match=rf"{name} with damaged characters.*--encoding"):
        read_document(data)
    *good, bad = read_document(data, encoding=name)
    assert ([entry.url for entry in good], type(bad)) == ([SITE + quote(word) for word in words], Rejected)


def test_a_named_encoding_counts_in_a_zip_and_over_a_declaration_but_not_over_a_byte_order_mark():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("urls.csv", lines(KOREAN).encode("cp949"))
    sitemap = f'<?xml version="1.0" encoding="UTF-8"?><urlset><url><loc>{SITE}{KOREAN}</loc></url></urlset>'
    for data in (packed.getvalue(), sitemap.encode("cp949"), lines(KOREAN).encode("utf-8-sig")):
        assert [entry.url for entry in read_document(data, encoding="cp949")] == [SITE + quote(KOREAN)]


def test_the_report_names_a_guessed_encoding(shop, tmp_path):
    (file := tmp_path / "urls.txt").write_bytes(lines("商品").encode("euc_jp"))
    assert "The text was read as EUC-JP." in import_urls("shop", file)


def test_a_kept_source_remembers_its_encoding(shop, korean, admin_client):
    import_urls("shop", korean, "--encoding", "EUC-KR", "--keep")
    assert "Added: 0. Already known: 1." in import_urls("shop", "--sync")
    assert paths(shop) == ["/" + quote(KOREAN)]
    assert 'value="cp949"' in admin_client.get("/admin/source/").text
    admin_client.post("/admin/source/", {"address": str(korean), "encoding": "Shift_JIS", "recheck_days": 30})
    assert Source.of(shop).encoding == "cp932"


def test_the_shell_and_a_load_job_take_an_encoding(shop, korean):
    assert api.import_urls(shop, korean, encoding="euc-kr", dry_run=True).samples["added"] == [SITE + quote(KOREAN)]
    load = ["--type", "load", "--product", "shop", "--source", str(korean), "--encoding", "euc-kr"]
    call_command("sched", "create", "weekly", "0 0 * * MON", *load)
    call_command("sched", "run", "weekly")
    assert paths(shop) == ["/" + quote(KOREAN)]


@pytest.mark.parametrize("name", ["klingon", "rot13"])
def test_an_unknown_encoding_is_refused_at_once(shop, korean, admin_client, name):
    with pytest.raises(CommandError, match="not a known encoding"):
        import_urls("shop", korean, "--encoding", name)
    form = admin_client.post("/admin/import/?way=address", {"source": SITE, "encoding": name}).context["form"]
    assert (list(form.errors), Task.objects.count()) == (["encoding"], 0)


@pytest.mark.parametrize(
    ("data", "field"),
    [(f"Old,New\n{SITE}a,{SITE}b".encode(), "URL column"), (lines("商品").encode() + b"\xff", "Encoding")],
)
def test_the_console_names_a_field_where_the_command_names_a_flag(shop, admin_client, data, field):
    page = admin_client.post("/admin/import/?way=upload", {"source": SimpleUploadedFile("urls.csv", data)}).url
    work()
    assert f"with the field “{field}”." in admin_client.get(page).text


def test_the_preview_shows_doubtful_urls_first_and_reads_the_file_again(console, admin_user, shop):  # noqa: F811
    console.log_in(admin_user)
    page = console.open("/admin/import/?way=upload")
    data = lines(*range(30), "本").encode("cp932")  # in Windows-1252 these bytes are a dash and a brace
    page.get_by_label("File").set_input_files({"name": "urls.txt", "mimeType": "text/plain", "buffer": data})
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("Looking for URLs").wait_for()
    work()
    assert page.get_by_label("The text was read as").input_value() == "cp1252"
    page.get_by_label("The text was read as").select_option(label="Shift_JIS")
    page.get_by_role("button", name="Read again").click()
    page.get_by_text("Looking for URLs").wait_for()
    work()
    assert page.locator("details .url").first.inner_text() == f"{SITE}本"
    page.get_by_role("button", name="Confirm and add").click()
    page.get_by_text("Adding URLs").wait_for()
    work()
    assert paths(shop)[30:] == ["/" + quote("本")]
