import pytest
from axe_playwright_python.sync_playwright import Axe

from knugi import api
from tests.console.walking import addresses
from tests.support.browser import PHONE


@pytest.fixture
def screens(boss, broken_shop):
    """One address of each screen that answers a superuser with a page."""
    api.add_urls(broken_shop.product, [broken_shop.site.url("/" + "long" * 100)])
    broken_shop.crawl()
    alike = ("_history", "_delete")
    chosen = [each for each in addresses() if "product" in each[0] or not each[0].endswith(alike)]
    answers = [(name, address, boss.get(address)) for name, address in chosen]
    return {name: address for name, address, got in answers if got.status_code == 200 and b"<main" in got.getvalue()}


def test_every_screen_fits_a_phone_and_has_no_serious_accessibility_fault(console, admin_user, screens):
    console.log_in(admin_user)
    console.page.set_viewport_size(PHONE)
    assert {"schedule", "inbox", "knugi_page_change"} <= screens.keys()
    faults = []
    for number, address in enumerate(screens.values()):
        console.page.emulate_media(color_scheme="dark" if number % 2 else "light")
        page = console.open(address)
        if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
            faults.append((address, "scrolls sideways"))
        violations = Axe().run(page).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        faults += [(address, each["id"], each["nodes"][0]["html"]) for each in serious]
    assert faults == []
