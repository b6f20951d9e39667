import doctest

from knugi import api
from tests.support.installation import ROOT
from tests.support.sites import html

MANUAL = (ROOT / "docs/reference/shell.md").read_text()


def test_the_manuals_examples_run_as_written(transactional_db, site):
    site.routes |= {"/": html("Shop"), "/oak": html("Oak table", body='<b class="price">1,200</b>')}
    names = {name: getattr(api, name) for name in api.__all__}
    text = MANUAL.replace("https://shop.example", site.origin)
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, names, "shell.md", None, 0))
    assert outcome.attempted and not outcome.failed


def test_the_manual_names_every_function():
    assert [name for name in api.__all__ if f"`{name}" not in MANUAL] == []


def test_urls_go_out_to_a_file_and_in_again(make_product, tmp_path):
    make_product("first", ["https://shop.example/商品", "https://shop.example/a,b"])
    assert api.export_table("urls", tmp_path / "urls.xlsx", product="first") == 2
    assert api.import_urls(make_product("second"), tmp_path / "urls.xlsx").added == 2
