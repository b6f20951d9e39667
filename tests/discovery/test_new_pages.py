import pytest
from django.utils import timezone
from django.utils.http import http_date

from knugi import api
from knugi.models import Run
from knugi.net.budget import Budget
from knugi.site_changes.sightings import sightings_of_new
from knugi.sources.syncing import set_patterns
from tests.discovery.blog import NOINDEX, page
from tests.sources.helpers import import_urls, index, pass_in, paths, sitemap, xml
from tests.support.sites import html, text

HOUR = 1 / 24


@pytest.fixture
def watched(make_blog):
    """A blog that has been crawled, and from then on has only spot checks."""

    def make(**values):
        blog = make_blog(days="none", spot_checks=True, browser_check=False, **values)
        api.crawl("shop")
        return blog

    return make


def new(blog):
    return sorted(paths(blog.product, absent_at__isnull=False, status=200))


def test_new_pages_of_the_sitemap_and_the_front_page_are_read_within_the_hour(watched, site):
    blog, posts = watched(), [f"/post/{number}" for number in range(10, 26)]
    site.routes |= {path: page(path) for path in (*posts, "/sale")} | {"/post/10": page("10", head=NOINDEX)}
    blog.list(*posts)
    blog.link_from_front("/sale", "/typo", "/post/10")
    pass_in(HOUR)
    assert (new(blog), blog.found(), blog.breaks()) == ([*posts, "/sale"], ["/sale"], [])
    assert len(list(sightings_of_new(blog.product, blog.product.pages.all()))) == 17
    warning = blog.product.findings.get(code="sitemap_to_noindex")
    assert (warning.url, warning.severity, warning.state) == (site.url("/post/10"), "warning", "open")


def test_a_new_page_that_is_noindex_like_its_group_is_no_warning(make_blog, site):
    blog, thanks = make_blog(days="none", spot_checks=True, browser_check=False), [f"/thanks/{n}" for n in range(5)]
    site.routes |= {path: page(path, head=NOINDEX) for path in thanks}
    blog.list(*thanks[:4])
    import_urls("shop", "--sync")
    api.crawl("shop")
    blog.list(*thanks)
    pass_in(HOUR)
    assert new(blog) == ["/thanks/4"]
    assert not blog.product.findings.filter(code="sitemap_to_noindex", page__url=site.url("/thanks/4")).exists()


def test_without_discovery_a_further_sitemap_is_fetched_only_on_a_sign_of_news(watched, site):
    def publish(lastmod):
        entries = f"<sitemap><loc>{site.url('/dated.xml')}</loc><lastmod>{lastmod}</lastmod></sitemap>"
        entries += f"<sitemap><loc>{site.url('/posts.xml')}</loc></sitemap>"
        site.routes["/sitemap.xml"] = xml(f"<sitemapindex>{entries}</sitemapindex>")
        site.log.clear()

    blog = watched(discover=False)
    site.routes |= {"/posts.xml": sitemap(site, *blog.POSTS), "/dated.xml": sitemap(site, "/")}
    publish("2020-01-01")
    import_urls("shop", "--sync")
    site.routes |= {path: page(path) for path in ("/news", "/post/9", "/sale")}
    site.routes |= {"/posts.xml": sitemap(site, *blog.POSTS, "/post/9"), "/dated.xml": sitemap(site, "/", "/news")}
    publish("2020-01-01")
    pass_in(HOUR)
    assert [hit.path for hit in site.hits() if hit.path.endswith(".xml")] == ["/sitemap.xml"]
    publish(timezone.now().isoformat())
    pass_in(2 * HOUR)
    assert new(blog) == ["/news"]
    blog.link_from_front("/post/9", "/sale")
    pass_in(3 * HOUR)
    assert new(blog) == ["/news", "/post/9"]


def test_the_end_of_a_large_sitemap_is_read_when_the_file_has_changed(watched, site, monkeypatch):
    blog = watched(discover=False)
    monkeypatch.setattr("knugi.spot_checks.sitemap._START_BYTES", 120)
    site.routes["/news"] = page("News")
    blog.list("/news")
    site.routes["/sitemap.xml"].headers["Last-Modified"] = http_date(timezone.now().timestamp() + 60)
    pass_in(HOUR)
    assert new(blog) == ["/news"]


def test_with_discovery_undated_sitemaps_take_turns(watched, site):
    blog, files = watched(), ["/1.xml", "/2.xml", "/3.xml"]
    site.routes |= dict.fromkeys(files, sitemap(site, "/", *blog.POSTS)) | {"/sitemap.xml": index(site, *files)}
    site.routes |= {"/3.xml": sitemap(site, "/news"), "/news": page("News")}
    pass_in(HOUR)
    pass_in(2 * HOUR)
    assert new(blog) == ["/news"]


def test_what_the_budget_leaves_is_read_in_the_next_hour(watched, site, monkeypatch):
    monkeypatch.setattr("knugi.discovery.thresholds.NEW_PAGES", 2)
    blog, posts = watched(discover=False), ["/post/7", "/post/8", "/post/9"]
    site.routes |= {path: page(path) for path in posts}
    blog.list(*posts)
    pass_in(HOUR)
    assert new(blog) == posts[:2]
    pass_in(2 * HOUR)
    assert new(blog) == posts
    assert not Run.objects.live().exists()


def test_a_sitemap_for_which_no_request_was_left_is_read_in_the_next_hour(watched, site, monkeypatch):
    blog = watched(discover=False)
    entry = f"<sitemap><loc>{site.url('/news.xml')}</loc><lastmod>{timezone.now().isoformat()}</lastmod></sitemap>"
    site.routes |= {"/sitemap.xml": xml(f"<sitemapindex>{entry}</sitemapindex>")}
    site.routes |= {"/news.xml": sitemap(site, "/news"), "/news": page("News")}
    with monkeypatch.context() as patch:
        patch.setattr("knugi.spot_checks.files.Budget", lambda most, spent: Budget(1))
        pass_in(HOUR)
    assert new(blog) == []
    pass_in(2 * HOUR)
    assert new(blog) == ["/news"]


def test_the_sitemaps_that_robots_txt_names_may_be_on_another_host(watched, site, sites):
    blog, files = watched(), sites(2)
    files.routes |= {"/1.xml": sitemap(site, "/"), "/2.xml": sitemap(site, *blog.POSTS)}
    site.routes["/robots.txt"] = text(f"Sitemap: {files.url('/1.xml')}\nSitemap: {files.url('/2.xml')}")
    import_urls("shop", site.url("/"), "--keep")
    site.routes["/news"], files.routes["/2.xml"] = page("News"), sitemap(site, *blog.POSTS, "/news")
    pass_in(HOUR)
    assert new(blog) == ["/news"]


def test_other_hosts_a_flood_and_what_new_patterns_let_in_are_not_taken(watched, site, sites):
    other = sites(2).url("/a")
    blog, flood = watched(discover=False), [f"/cheap/{number}" for number in range(25)]
    site.routes["/sitemap.xml"] = xml(
        f"<urlset><url><loc>{site.url('/')}</loc></url><url><loc>{other}</loc></url></urlset>"
    )
    pass_in(HOUR)
    set_patterns(blog.product, exclude="/nothing")
    blog.list("/cat/a")
    pass_in(2 * HOUR)
    blog.list()
    import_urls("shop", "--sync")
    site.routes |= dict.fromkeys(flood, html("Cheap bags", body="<p>Buy now</p>"))
    blog.list(*flood)
    pass_in(3 * HOUR)
    assert blog.product.pages.count() == 1 + len(blog.POSTS)
    assert blog.product.findings.open_errors().exists()


def test_a_spot_check_tells_that_the_discovered_categories_went_noindex(watched, site):
    blog, categories = watched(), ["/cat/a", "/cat/b", "/cat/c"]
    site.routes |= {path: page(path, head=NOINDEX) for path in categories}
    pass_in(HOUR)
    assert blog.breaks() == [("became_noindex", path) for path in categories]
