import pytest

from knugi import api
from tests.admin.conftest import member  # noqa: F401
from tests.alerts.conftest import receiver  # noqa: F401
from tests.support.browser import console  # noqa: F401
from tests.support.sites import redirect


@pytest.fixture(autouse=True)
def prompt_second_look(monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SECOND_LOOK_SECONDS", 0)


@pytest.fixture
def shop(site, make_product):
    """/old/0 to /old/2 redirect to /p/0 to /p/2, as they should."""
    site.fill(3)
    site.routes |= {f"/old/{n}": redirect(f"/p/{n}", 301) for n in range(3)}
    return make_product(address=site.origin)


@pytest.fixture
def map_file(tmp_path):
    def write(*lines):
        path = tmp_path / "map.csv"
        path.write_text("\n".join(lines or (f"/old/{n},/p/{n}" for n in range(3))))
        return path

    return write


@pytest.fixture
def check(shop, map_file):
    """Checks a map of these lines, by default the shop's own, and returns its rows."""
    return lambda *lines, **how: list(api.redirects(shop, map_file(*lines), **how).rows)
