import pytest

from knugi.alerts.dispatch import send_alerts
from tests.spot_checks.conftest import (  # noqa: F401
    clock,
    console,
    inn,
    next_pass,
    no_wait_for_second_looks,
    one_worker,
    receiver,
    watch,
)


@pytest.fixture
def no_parser_in_the_worker(monkeypatch):
    """Only a child process can be stopped when a page takes too long."""
    monkeypatch.setattr("knugi.extract.dom.parse", None)


@pytest.fixture
def stranger(sites):
    return sites(7)


@pytest.fixture
def hour(next_pass, one_worker, receiver):  # noqa: F811
    """Makes the next pass, and returns the kind and the code of each cause that it told. `told` keeps the last ones."""

    def make(hours=1):
        next_pass(hours)
        send_alerts()
        make.told = receiver.take()
        parts = [part for alert in make.told if not alert["digest"] for part in alert["sections"]]
        return [(part["kind"], cause["code"]) for part in parts for cause in part["causes"]]

    return make
