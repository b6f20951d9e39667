"""The console on its real web server, asked the way that browsers, proxies and monitors ask."""

import re
from contextlib import suppress

import pytest
import requests
from django.db import connection

from knugi.crawl.deploy_hook import issue_token
from knugi.models import Run
from tests.support.installation import eventually, free_port

BASE = "https://knugi.example.com"
PROXY = {"Host": "knugi.example.com", "X-Forwarded-Proto": "https"}


def ask(url, headers=None, method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, headers=headers, allow_redirects=False, timeout=30, **options)


@pytest.fixture
def serve(installation):
    def start(host="127.0.0.1", **env):
        bind = f"{host}:{free_port()}"
        process = installation.start("serve", "--bind", bind, KNUGI_ADMIN_PASSWORD="right-s3cret", **env)

        def healthy():
            with suppress(requests.ConnectionError):
                return ask(f"http://{bind}/healthz").json() == {"status": "ok"}

        eventually(healthy)
        return f"http://{bind}", process

    return start


def log_in(origin, headers, password, username="admin"):
    token = "a" * 32
    form = {"username": username, "password": password, "csrfmiddlewaretoken": token, "next": "/admin/"}
    return ask(f"{origin}/admin/login/", headers | {"Cookie": f"csrftoken={token}"}, "POST", data=form)


def test_check_deploy_is_clean_with_an_https_base_url(standalone):
    done = standalone.run("check", "--deploy", "--fail-level", "WARNING", KNUGI_BASE_URL=BASE)
    assert (done.returncode, done.stderr) == (0, "")


def test_behind_a_tls_proxy_logins_work_and_a_guesser_locks_out_only_themselves(serve):
    origin, _ = serve(KNUGI_BASE_URL=BASE)
    plain = ask(f"{origin}/admin/login/", PROXY | {"X-Forwarded-Proto": "http"})
    assert (plain.status_code, plain.headers["Location"]) == (301, f"{BASE}/admin/login/")
    for headers in (PROXY, {}):  # a proxy that says nothing must not loop
        page = ask(f"{origin}/admin/login/", headers)
        assert (page.status_code, "Strict-Transport-Security" in page.headers) == (200, True)

    def browser(forwarded_for):
        return PROXY | {"Origin": BASE, "X-Forwarded-For": forwarded_for}

    guesses = [log_in(origin, browser(f"192.0.2.{forged}, 203.0.113.7"), "wrong") for forged in range(5)]
    assert [guess.status_code for guess in guesses] == [200, 200, 200, 200, 429]
    assert log_in(origin, browser("203.0.113.7"), "right-s3cret").status_code == 429
    assert log_in(origin, browser("203.0.113.7"), "wrong", "colleague").status_code == 200
    welcome = log_in(origin, browser("203.0.113.8"), "right-s3cret")
    assert (welcome.status_code, welcome.headers["Location"]) == (302, "/admin/")
    assert all(cookie.secure for cookie in welcome.cookies)


def test_without_a_proxy_a_forwarded_address_is_not_believed(serve):
    origin, _ = serve()
    guesses = [log_in(origin, {"X-Forwarded-For": f"192.0.2.{forged}"}, "wrong") for forged in range(5)]
    assert guesses[-1].status_code == 429


def test_another_address_serves_the_console_and_the_hook_and_logs_nothing_else(serve, installation, site, make_product):
    origin, process = serve("127.0.0.5")
    login = ask(f"{origin}/admin/login/")
    stylesheet = ask(origin + re.search(r'href="(/static/[^"]+\.css)"', login.text)[1])
    stranger = ask(f"{origin}/admin/login/", {"Host": "knugi.lan"})
    answers = [login, stylesheet, stranger, ask(f"{origin}/nothing")]
    assert [answer.status_code for answer in answers] == [200, 200, 400, 404]
    assert "KNUGI_BASE_URL" in stranger.text
    for answer in answers:
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy

    shop = make_product("shop", site.fill(2), days="none")
    ask(f"{origin}/hooks/deploy/{shop.pk}", {"Authorization": f"Bearer {issue_token(shop)}"}, "POST")
    eventually(Run.objects.filter(trigger="hook", state="succeeded", done=2).exists)
    process.terminate()
    done = installation.finish(process)
    expected = f"The data folder is {installation.data_dir}\nThe console is at {origin}/admin/\n"
    assert (done.returncode, done.stdout, done.stderr) == (0, "", expected)


def test_healthz_tells_of_a_failing_database_and_no_more(db, client):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE cron_passes RENAME TO elsewhere")  # the test's rollback undoes it
    answer = client.get("/healthz")
    assert (answer.status_code, answer.json()) == (503, {"status": "unavailable"})
