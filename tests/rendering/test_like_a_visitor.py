"""What works for a visitor or for Googlebot works when Knugi renders, and what fails for them fails."""

import json

from knugi import api
from knugi.extract.headers import GOOGLEBOT_BYTES
from knugi.models import Finding, Host, Page, PageRendering
from knugi.rendering import limits
from tests.rendering.conftest import open_codes
from tests.support.apps import DRAW, SCRIPT, asked, drawn, script, served
from tests.support.sites import Answer, html, text

SHOW = """const show = words =>
    document.body.append(Object.assign(document.createElement('h2'), {textContent: words}));"""
BUSY = Answer(status=503, headers={"Retry-After": "600"})


def headings():
    return sorted(heading.removeprefix("h2 ") for heading in Page.objects.get().facts.data["headings"])


def with_cookie(cookie, to):
    return Answer(status=302, headers={"Location": to, "Set-Cookie": f"{cookie}; Path=/"})


def test_preloads_workers_cookies_and_lazy_content(site, make_product):
    head = """<link rel=preload as=fetch href=/preloaded crossorigin>
        <link rel=prefetch href=/next><link rel=icon href=/icon.png>"""
    body = f"""<div style="height: 5000px"></div><p id=far>Far</p><input placeholder=Search><details></details>{SCRIPT}
        <x-a><template shadowrootmode=closed><h2>closed <slot></slot></h2></template>tree</x-a>"""
    site.routes |= {
        "/start": with_cookie("page=1", "/a"),
        "/a": html("Oak", head, body),
        "/preloaded": text("preloaded"),
        "/session": with_cookie("data=2; HttpOnly", "/cookies"),
        "/cookies": lambda request: text(request.headers["Cookie"]),
        "/worker.js": script("importScripts('/imported.js')"),
        "/imported.js": script("postMessage('imported')"),
        "/lazy": text("lazy"),
        "/main.js": script(f"""{SHOW}
            const load = url => fetch(url).then(answer => answer.text()).then(show);
            load('/preloaded');
            load('/session');
            fetch('/next', {{headers: {{'Next-Router-Prefetch': '1'}}}}).catch(() => 0);
            new EventSource('/events');
            new Worker('/worker.js').onmessage = event => show(event.data);
            navigator.serviceWorker.register('/sw.js').then(done => done.update(), () => show('rejected'));
            navigator.serviceWorker.register('/sw.js').then(done => done.update());
            new IntersectionObserver(([entry]) => entry.isIntersecting && load('/lazy')).observe(far);
        """),
    }
    api.crawl(make_product(urls=[site.url("/start")], render="always", check_links="none"))
    assert headings() == ["closed tree", "imported", "lazy", "page=1; data=2", "preloaded", "rejected"]
    assert list(PageRendering.objects.values_list("errors", "failed_requests")) == [([], [])]
    assert [len(asked(site, path)) for path in ("/start", "/a", "/preloaded")] == [1, 1, 1]
    assert not {"/next", "/icon.png", "/events", "/sw.js"} & {hit.path for hit in site.log}


def test_the_api_answers_the_preflight(sites, make_product):
    own, other = sites(1), sites(2)
    allowing = {"Access-Control-Allow-Origin": own.origin, "Access-Control-Allow-Headers": "x-key"}
    other.routes["/open"] = Answer(headers=allowing)
    other.routes["/shut"] = lambda request: (
        text("No", 403) if request.command == "OPTIONS" else Answer(headers=allowing)
    )
    own.routes["/a"] = html(body=f"<h1>Oak</h1>{SCRIPT}")
    own.routes["/main.js"] = script(f"""{SHOW}
        for (const path of ['/open', '/shut'])
            fetch('{other.origin}' + path, {{headers: {{'X-Key': '1'}}}})
                .then(() => show(path + ' works'), () => show(path + ' fails'));
    """)
    api.crawl(make_product(urls=[own.url("/a")], render="always", check_links="none"))
    assert headings() == ["/open works", "/shut fails", "h1 Oak"]
    assert [hit.method for hit in asked(other, "/shut")] == ["OPTIONS"]
    rendering = PageRendering.objects.get()
    assert rendering.failed_requests == [[other.url("/shut"), "403"]]
    assert "blocked by CORS policy" in rendering.errors[0]


def test_googles_limit_is_on_each_fetched_file(site, make_product):
    filler = f"/*{'x' * GOOGLEBOT_BYTES}*/"
    urls = drawn(site, ["/styled"])
    site.routes["/main.js"] = script(f"document.head.innerHTML += {json.dumps(f'<style>{filler}</style>')}; {DRAW}")
    site.routes["/long"] = html(body=f"<h1>First</h1><style>{filler}</style><h1>Second</h1>")
    api.crawl(make_product(urls=[*urls, site.url("/long")], render="always", check_links="none"))
    assert [page.facts.data["h1s"] for page in Page.objects.order_by("url")] == [["First"], ["/styled"]]
    too_long = Finding.objects.filter(code__endswith="too_long").order_by("code")
    assert [(each.code, each.page.url, each.severity) for each in too_long] == [
        ("html_too_long", site.url("/long"), "warning"),
        ("script_too_long", urls[0], "warning"),
    ]
    assert site.url("/main.js") in str(too_long[1].detail)


def test_a_host_that_asks_for_a_pause_gets_it(sites, make_product):
    own, other = sites(1), sites(2)
    urls = drawn(own, ["/a", "/b"]) + served(own, ["/c"])
    own.routes |= {f"/data/{number}": BUSY for number in range(60)}
    other.routes |= {"/api/a": BUSY, "/api/b": BUSY}
    own.routes["/main.js"] = script(f"""
        if (location.pathname == '/c') for (let n = 0; n < 60; n++) fetch('/data/' + n);
        else fetch('{other.origin}/api' + location.pathname);
    """)
    api.crawl(make_product(urls=urls, render="always", check_links="none"))
    assert len(other.hits()) == 1
    assert 0 < sum(hit.path.startswith("/data/") for hit in own.log) <= limits.PARALLEL_REQUESTS
    host = Host.objects.get(name="127.0.0.1")
    assert host.paused_until > host.free_at + 500
    assert [each.values for each in Finding.objects.exclude(page=None)] == [{"failure": "refused"}] * 2


def test_memory_outside_the_scripts_heap_counts(site, make_product, monkeypatch):
    monkeypatch.setattr(limits, "PROCESS_MEGABYTES", 500)
    urls = served(site, ["/a", "/b"])
    site.routes["/main.js"] = script("""
        if (location.pathname == '/a') window.kept = [...Array(30)].map(() => new Uint8Array(1e8).fill(1));
    """)
    api.crawl(make_product(urls=urls, render="always", check_links="none"))
    assert (open_codes(), Finding.objects.get().values) == (["render_failed"], {"failure": "memory"})
    assert Page.objects.get(url=urls[1]).title == "Title of /b"
