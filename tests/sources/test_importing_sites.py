import pytest
from django.core.management import CommandError

from knugi import api
from knugi.sources import collector
from tests.sources.helpers import feed, import_urls, index, links, paths, sitemap, xml
from tests.support.sites import html, redirect, text


@pytest.fixture
def shop(make_product):
    return make_product()


def asked(site):
    return [hit.path for hit in site.hits()]


@pytest.mark.parametrize("trouble", [text("Oops", 500), text("Back soon"), html(), xml("<urlset><url>")])
def test_a_child_that_fails_is_reported_and_loses_no_other(shop, site, trouble):
    site.routes = {"/i.xml": index(site, "/bad.xml", "/ok.xml"), "/bad.xml": trouble, "/ok.xml": sitemap(site, "/a")}
    told = import_urls("shop", site.url("/i.xml"))
    assert paths(shop) == ["/a"]
    assert site.url("/bad.xml") in told
    assert "could not be read: 1." in told


def test_following_links_adds_no_file_that_a_script_sends(shop, site):
    pages = ["/doku.php?id=a", "/doku.php?id=b", "/about"]
    files = ["/get.php?id=1", "/get.php?id=2", "/get.php?id=3"]
    site.routes = dict.fromkeys(pages, html()) | dict.fromkeys(files[:2], text("a file"))
    site.routes["/"] = links("/lib/exe/fetch.php?media=wiki:gone.png", *pages, *files)
    import_urls("shop", site.origin)
    assert sorted(paths(shop)) == sorted(["/", *pages])


def test_an_include_pattern_that_leaves_nothing_of_a_sites_sitemap_is_named(shop, site):
    site.routes = {"/": html(), "/sitemap.xml": sitemap(site, "/products/1")}
    import_urls("shop", site.origin, "--keep")
    with pytest.raises(CommandError, match=r"matches an include pattern \(/prodcuts/\)"):
        import_urls("shop", "--include", "/prodcuts/", "--sync")


def test_a_sitemap_with_a_broken_entry_is_loaded_and_the_chain_goes_on(shop, site):
    site.routes = {
        "/a": html(),
        "/s.xml": xml(f"<urlset><url><a b></url><url><loc>{site.url('/a')}</loc></url></urlset>"),
    }
    load = api.create_job("load", "", "load", product=shop, source=site.url("/s.xml"))
    api.create_job("crawl", "", "crawl", product=shop, after=load)
    api.run_job(load)
    assert list(shop.tasks.exclude(job_name="").values_list("job_name", "state").order_by("id")) == [
        ("load", "succeeded"),
        ("crawl", "succeeded"),
    ]


def test_a_passing_error_is_retried(make_product, site):
    shop, answers = make_product(retries=1), [sitemap(site, "/a"), text("Oops", 502)]
    site.routes["/s.xml"] = lambda request: answers.pop()
    import_urls("shop", site.url("/s.xml"))
    assert paths(shop) == ["/a"]


def test_an_endless_chain_of_indexes_ends(shop, site):
    site.routes = {f"/{n}.xml": index(site, "/pages.xml", f"/{n + 1}.xml") for n in range(20)}
    site.routes["/pages.xml"] = sitemap(site, "/a")
    assert "up to 5 deep" in import_urls("shop", site.url("/0.xml"))
    assert (paths(shop), len(asked(site))) == (["/a"], 7)


def test_the_limit_holds_over_all_children_together(shop, site, monkeypatch):
    monkeypatch.setattr(collector, "MAX_URLS", 3)
    site.routes = {"/i.xml": index(site, "/1.xml", "/2.xml")}
    site.routes |= {"/1.xml": sitemap(site, "/a", "/b"), "/2.xml": sitemap(site, "/c", "/d")}
    with pytest.raises(CommandError, match="nothing was added"):
        import_urls("shop", site.url("/i.xml"))
    assert paths(shop) == []


def test_sitemaps_are_fetched_at_the_products_interval(make_product, site):
    make_product(interval_seconds=1)
    site.routes = {"/i.xml": index(site, "/1.xml"), "/1.xml": sitemap(site, "/a")}
    import_urls("shop", site.url("/i.xml"))
    first, second = site.hits()
    assert second.time - first.time >= 1


def test_an_address_that_is_not_allowed_is_not_fetched(shop, site, settings):
    settings.KNUGI_ALLOW_NETWORKS = []
    for path in ("/sitemap.xml", "/"):
        with pytest.raises(CommandError, match="could not be read"):
            import_urls("shop", site.url(path))
    assert site.log == []


def test_robots_txt_names_the_sitemaps(shop, site):
    site.routes = {"/robots.txt": text(f"Sitemap: {site.url('/1.xml')}\nSitemap: /2.xml"), "/": links("/linked")}
    site.routes |= {"/1.xml": sitemap(site, "/a"), "/2.xml": feed(site, "/b")}
    import_urls("shop", site.origin)
    assert (paths(shop), asked(site)) == (["/a", "/b"], ["/1.xml", "/2.xml"])


def test_the_usual_place_is_tried_when_robots_txt_is_out_of_date(shop, site):
    site.routes = {"/robots.txt": text("Sitemap: /gone.xml"), "/sitemap.xml": sitemap(site, "/a")}
    import_urls("shop", site.origin)
    assert paths(shop) == ["/a"]


def test_a_site_that_has_moved_is_looked_up_where_it_is_now(shop, sites):
    old, new = sites(1), sites(2)
    old.routes["/"] = redirect(new.url("/"), 301)
    new.routes = {"/": html(), "/sitemap.xml": sitemap(new, "/a")}
    import_urls("shop", old.origin)
    assert shop.pages.get().url == new.url("/a")


def test_the_address_of_a_folder_takes_only_what_is_in_it(shop, site):
    site.routes = {"/ja": redirect("/ja/"), "/ja/": html(), "/sitemap.xml": sitemap(site, "/ja/a", "/en/a")}
    import_urls("shop", site.url("/ja"))
    assert paths(shop) == ["/ja/a"]


def test_without_a_sitemap_the_sites_own_links_are_followed(shop, sites):
    site, other = sites(1), sites(2)
    site.routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/sitemap.xml": html("Not found"),
        "/": links("a#x", "/old", "/broken", "/private", "/logo.png", "mailto:a@a.test", other.url("/"), "/away"),
        "/a": html(head='<base href="/deep/">', body='<a href="b">b</a><a rel="nofollow" href="/cart">buy</a>'),
        "/old": redirect("/new"),
        "/new": links("/"),
        "/away": redirect("/private"),
        "/deep/b": html(),
    }
    told = import_urls("shop", site.origin)
    assert paths(shop) == ["/", "/a", "/new", "/deep/b"]
    assert site.url("/broken") in [each.url for each in shop.findings.filter(code="link_broken")]
    assert "Pages found: 3." in told
    assert not {"/private", "/cart"} & set(asked(site))
    assert other.log == []
    assert "could not be read" not in told


def test_links_are_followed_beside_a_sitemap_on_request(shop, site):
    site.routes = {"/sitemap.xml": sitemap(site, "/a"), "/": links("/b"), "/b": html()}
    import_urls("shop", site.origin, "--follow-links")
    assert paths(shop) == ["/a", "/", "/b"]


def test_links_lead_through_pages_that_are_not_included_but_not_through_excluded_ones(shop, site):
    site.routes = {"/": links("/list", "/cart"), "/list": links("/p/1"), "/cart": links("/p/2"), "/p/1": html()}
    import_urls("shop", site.origin, "--include", "/p/", "--exclude", "/cart")
    assert paths(shop) == ["/p/1"]
    assert "/p/2" not in asked(site)


def test_following_links_stops_at_its_limit_and_says_so(shop, site, monkeypatch):
    monkeypatch.setattr("knugi.workers.importing.MOST_PAGES", 3)
    site.routes = {"/": links("/1")} | {f"/{n}": links(f"/{n + 1}") for n in range(20)}
    told = import_urls("shop", site.origin)
    assert "Links were followed on 3 pages" in told
    assert "The site may have more." in told
    assert paths(shop) == ["/", "/1", "/2", "/3"]


def test_a_page_where_a_sitemap_should_be_is_an_error(shop, sites):
    site, login = sites(1), sites(2)
    site.routes = {"/sitemap.xml": links("/a"), "/feed/": links("/a"), "/sheet": redirect(login.url("/login"))}
    login.routes["/login"] = links("/help")
    for path in ("/sitemap.xml", "/feed/", "/sheet"):
        with pytest.raises(CommandError, match="is a web page"):
            import_urls("shop", site.url(path))
    assert paths(shop) == []
