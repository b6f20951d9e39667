"""What cannot be undone, or would be done twice, is asked about first."""

from playwright.sync_api import expect

from knugi import api
from knugi.crawl.runs import start_run
from knugi.models import Run
from knugi.models.sources import Source
from knugi.sources.syncing import keep_source
from tests.admin.tabs import Tab


def test_deleting_a_group_and_dropping_the_source(console, admin_user, shop):
    product, questions = shop.product, []
    api.name_group(product, "Items", "/items/*")
    keep_source(product, shop.site.url("/sitemap.xml"))
    console.log_in(admin_user)

    def press(name, *, agree):
        page.once("dialog", lambda box: (questions.append(box.message), box.accept() if agree else box.dismiss()))
        page.get_by_role("button", name=name, exact=True).click()

    page = console.open(f"/admin/page-groups/name/?group={product.page_groups.named().get().pk}")
    press("Delete", agree=False)
    assert product.page_groups.named().exists()
    press("Delete", agree=True)
    expect(page.get_by_text("The group was deleted.")).to_be_visible()

    console.open("/admin/source/").get_by_label("Address", exact=True).fill("")
    press("Save", agree=False)
    assert Source.of(product).address
    press("Save", agree=True)
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert [question.rpartition(". ")[2] for question in questions] == [
        *["Delete the group?"] * 2,
        *["Stop syncing the source?"] * 2,
    ]


def test_crawl_now_during_a_crawl_even_from_an_old_tab(boss, shop):
    tab = Tab(boss, f"/admin/knugi/run/now/?product_id={shop.product.pk}", "[name=interval_seconds]")
    start_run(shop.product)
    question = tab.refused()
    assert "A crawl is under way." in question.text and Run.objects.live().count() == 1
    assert question.send().status_code == 302
    assert Run.objects.live().count() == 2
