import re
import signal
import socket
import sqlite3
from contextlib import closing
from urllib.parse import urljoin

import pytest
import requests
from django.core.management import CommandError, call_command
from django.urls import reverse

from knugi import api
from knugi.demo.pages import deploy_badly
from knugi.demo.shop import open_shop
from knugi.management.commands import demo
from knugi.models import Product
from tests.support.installation import eventually, free_port


def paths(rows):
    return {"/" + row.page.url.split("/", 3)[3] for row in rows}


def test_the_shop_is_sound_until_its_deploy_and_harmless_edits_raise_nothing(make_product):
    with open_shop() as shop:
        product = make_product(urls=[shop.origin + path for path in shop.pages])
        assert api.crawl(product).done == 30
        assert not product.findings.exists()
        deploy_badly(shop.pages)
        api.crawl(product)
    english_teas = {path for path in shop.pages if re.fullmatch(r"/en/tea/.+", path)}
    found = {
        code: paths(product.findings.filter(code=code)) for code in product.findings.values_list("code", flat=True)
    }
    assert found == {
        "property_missing": english_teas,
        "became_noindex": {"/ja/tea/", "/ja/teaware/"},
        "rich_result_lost": {"/en/teaware/kyusu/"},
        "text_lost": {path for path in shop.pages if re.fullmatch(r"/ja/teaware/.+", path)},
        "jsonld_invalid": {"/ja/"},
        "http_error": {"/en/shipping/"},
        "canonical_foreign": {"/en/brewing/"},
        "form_lost": {path for path in shop.pages if re.fullmatch(r"/ja/tea/.+", path)},
        "price_jump": {"/ja/tea/sencha/"},
    }
    assert paths(product.changes.exclude(field__in=("text", "meta:generator"))) <= set().union(*found.values())
    assert "Product.offers.price: 1200 → 12" in map(str, product.changes.all())


def test_the_demo_leaves_a_console_running_and_the_operators_things_alone(installation, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as operators:
        theirs = f"127.0.0.1:{operators.getsockname()[1]}"
        process = installation.start(
            *("demo", "--bind", f"127.0.0.1:{free_port()}"),
            KNUGI_BROKER_URL=f"redis://{theirs}/0",
            KNUGI_EMAIL_URL=f"smtp://{theirs}",
            KNUGI_BASE_URL="https://knugi.example.com",
            TMPDIR=str(tmp_path),
        )
        told = [process.stdout.readline().strip().partition(": ")[2] for _ in range(4)]
        _, inbox, username, password = told
        assert password, process.stderr.read()

        with requests.Session() as browser:
            browser.trust_env = False
            login = browser.get(inbox, timeout=30)
            form = {"username": username, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            page = browser.post(login.url, form, timeout=30)
            assert page.url == inbox
            for words in ("Product.offers.price", "may have been tampered with", "had 4,850 clicks in 28 days"):
                assert words in page.text
            assert (
                "lost the form to /cart/" in browser.get(urljoin(inbox, reverse("admin:site_changes")), timeout=30).text
            )

            report = browser.get(urljoin(inbox, reverse("admin:monthly_report_file")), timeout=30).text
            assert "There was 1 incident, and it was fixed about 2 days after it was found." in report

            (folder,) = tmp_path.glob("knugi-demo-*")
            crawl = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            browser.post(urljoin(inbox, reverse("admin:crawl_now")), crawl, timeout=30)
        with closing(sqlite3.connect(folder / "knugi.sqlite3")) as database:
            runs = "SELECT trigger FROM tasks WHERE kind = 'crawl' AND state = 'succeeded' ORDER BY id"
            eventually(lambda: database.execute(runs).fetchall()[-3:] == [("cron",), ("spot",), ("manual",)])
            assert database.execute(
                "SELECT 1 FROM cron_schedule WHERE spot_checks AND browser_check AND retries"
            ).fetchall()
            assert not database.execute("SELECT id FROM tasks WHERE kind = 'browser'").fetchall()

        process.send_signal(signal.SIGTERM)
        assert installation.finish(process).returncode == 0
        operators.setblocking(False)
        with pytest.raises(BlockingIOError):
            operators.accept()
    assert not (folder.exists() or installation.data_dir.exists() or Product.objects.exists())


def test_it_finds_a_free_port_when_the_usual_one_is_taken(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        usual = f"127.0.0.1:{taken.getsockname()[1]}"
        monkeypatch.setattr(demo, "DEFAULT_BIND", usual)
        assert demo.free_bind() != usual
    assert demo.free_bind() == usual


def test_it_refuses_to_run_inside_another_installation(db):
    with pytest.raises(CommandError, match="process of its own"):
        call_command("demo")
    assert not Product.objects.exists()
