from knugi import api
from knugi.discovery import thresholds
from knugi.discovery.intake import Unread
from knugi.models import Run
from knugi.models.discovery import Discovery
from knugi.sources.syncing import set_patterns
from tests.discovery.blog import NOINDEX, Endless, page
from tests.search_console.downloads import give_clicks
from tests.sources.helpers import import_urls, pass_in, paths
from tests.support.sites import Answer, html, redirect, text


def canonical(path):
    return f'<link rel="canonical" href="{path}">'


def unread(product):
    rows = map(Unread._make, Discovery.of(product).unread)
    return {(row.reason, "/" + row.pattern.split("/", 3)[3]): row.number for row in rows}


def test_one_run_finds_the_html_pages_once_each_and_raises_nothing(blog, site, sites):
    other = sites(2)
    routes = {
        "/sale": page("Sale"),
        "/sale.html": page("Sale"),
        "/post/0?uid=7": Answer(site.routes["/post/0"].body.replace(b'/tag/0"', b'/tag/0?uid=7"')),
        "/print": page("Print", head=canonical("/post/1")),
        "/old": redirect("/new", 301),
        "/new": page("New"),
        "/stray": page("Stray", head=canonical("/nowhere")),
        "/login": page("Log in", head=NOINDEX),
        "/feed": text("<rss/>"),
        "/failing": text("Oops", 500),
    }
    site.routes |= routes | {"/robots.txt": text("User-agent: *\nDisallow: /cart"), "/x/1": page("Excluded")}
    blog.link_from_front(*routes.keys() - {"/new", "/sale.html"}, "/sale.html", "/sale?PHPSESSID=1")
    site.routes["/cat/a"] = page("A", "/cart", "/x/1", "/map.pdf", other.url("/"))
    set_patterns(blog.product, exclude="/x/")
    pass_in(0)
    assert set(blog.UNLISTED) < set(paths(blog.product, status=200))
    assert (blog.found(), paths(blog.product, retired=True)) == (["/new", "/sale", "/stray"], [])
    assert blog.left_out() == {
        "/sale.html": "copy",
        "/post/0?uid=7": "copy",
        "/print": "canonical",
        "/old": "redirect",
        "/login": "noindex",
        "/feed": "not_html",
        "/failing": "failed",
        "/nowhere": "failed",
    }
    assert {reason for reason, _ in unread(blog.product)} == {"robots", "patterns", "not_html"}
    assert (blog.breaks(), other.log, Run.objects.get().broken) == ([], [], 0)
    assert not blog.product.findings.filter(code__in=("page_unlinked", "noindex", "sitemap_to_noindex")).exists()
    assert blog.product.findings.filter(code="description_missing", page__url=site.url("/sale")).exists()
    assert "/cart" not in [hit.path for hit in site.hits()]

    set_patterns(blog.product, exclude="/sale")
    pass_in(1)
    assert blog.found() == ["/new", "/stray", "/x/1"]


def test_they_count_towards_the_cap_and_the_next_passes_go_on(blog):
    api.set_cap(7)
    for _ in range(3):
        pass_in(0)
    assert list(Run.objects.order_by("pk").values_list("done", flat=True)) == [7, 7, 1]
    assert sorted(paths(blog.product, status=200, discovered=True)) == sorted(blog.UNLISTED)


def test_without_discovery_nothing_is_added_or_stored(make_blog):
    blog = make_blog(discover=False)
    pass_in(0)
    assert (paths(blog.product), Discovery.objects.count()) == (["/", *blog.POSTS], 0)


def test_a_crawl_of_chosen_pages_reads_no_other(blog, site):
    assert api.crawl("shop", [site.url("/")]).done == 1
    assert paths(blog.product, discovered=True, checked_at=None) == list(blog.MENU)


def test_pages_with_clicks_are_added_and_need_no_link(blog, site):
    site.routes |= {"/landing": page("Landing"), "/old": redirect("/", 301)}
    give_clicks(blog.product, site.origin, {"/landing": 7, "/old": 3})
    for day in range(3):
        pass_in(day)
    assert paths(blog.product, from_source=False, status=200, clicks=7) == ["/landing"]
    assert (blog.left_out(), [hit.path for hit in site.hits()].count("/old")) == ({"/old": "redirect"}, 1)


def test_traps_give_a_few_pages_and_the_rest_is_counted(blog, site, monkeypatch):
    def answer(path):
        if path.startswith("/t/month/"):
            return html(f"Month {path}", body=f'<a href="/t/month/{int(path.rpartition("/")[2]) + 1}">Next</a>')
        return page(path, head=NOINDEX * path.startswith("/t/who-links/"))

    monkeypatch.setattr(thresholds, "ALIKE_PAGES", 3)
    site.routes = Endless(site.routes, "/t/", answer)
    forms = ("/t/list?sort={}", "/t/who-links/oak-{}", "/t/wiki?title={}&action=edit", "/t/item?id={}")
    site.routes["/cat/a"] = page("A", "/t/month/1", *(form.format(n) for form in forms for n in range(12)))
    api.crawl("shop")
    counts = [sum(path.startswith(form[:9]) for path in blog.found()) for form in ("/t/month/", *forms)]
    assert counts == [3, thresholds.FEW, 0, 0, 12]
    assert unread(blog.product) == {
        ("endless", "/t/month/*"): 1,
        ("facet", "/t/*?*"): 12 - thresholds.FEW,
        ("unpromising", "/t/who-links/*"): 12 - thresholds.PROBES,
        ("action", "/t/wiki?action=*&title=*"): 12,
    }


def test_the_whole_is_bounded_by_the_size_of_the_site(blog, site, monkeypatch):
    monkeypatch.setattr(thresholds, "LEAST_BOUND", 0)
    site.routes = Endless(site.routes, "/t/", lambda path: page(path, f"{path}a", f"{path}b"))
    blog.link_from_front("/t/a")
    api.crawl("shop")
    assert len(paths(blog.product, discovered=True)) == thresholds.TIMES_LISTED * 5
    assert ("too_many", "/t/*") in unread(blog.product)


def test_without_a_sitemap_links_lead_through_noindex_and_canonical_listings(make_product, site):
    product = make_product()
    site.routes = {"/": page("Home", "/cat", "/?page=2"), "/cat": page("Category", "/oak", head=NOINDEX)}
    site.routes |= {"/?page=2": page("Home", "/elm", head=canonical("/")), "/oak": page("Oak"), "/elm": page("Elm")}
    import_urls("shop", site.origin, "--keep")
    assert paths(product) == ["/", "/oak", "/elm"]
    site.routes |= {"/cat": page("Category", "/ash", head=NOINDEX), "/ash": page("Ash")}
    pass_in(1)
    pass_in(2)
    assert paths(product) == ["/", "/elm", "/ash"]


def test_a_site_that_is_all_noindex_is_watched_all_the_same(make_product, site):
    product = make_product()
    site.routes = {path: page(path, "/a", "/b", head=NOINDEX) for path in ("/", "/a", "/b")}
    import_urls("shop", site.origin)
    assert paths(product) == ["/", "/a", "/b"]
