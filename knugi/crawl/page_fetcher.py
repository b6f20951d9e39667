from knugi.child_process import ChildProcess
from knugi.extract import PageFacts, Watch, read_facts
from knugi.hosts.robots import RobotsReader
from knugi.models import Run
from knugi.net.client import Client
from knugi.net.fetch import Fetch


class PageFetcher:
    """How a run's pages are fetched and read. It is loaded beforehand, since fetching threads have no database."""

    def __init__(self, run: Run, client: Client, reader: ChildProcess) -> None:
        product = run.product
        self.run = run
        self.ignore_robots = product.ignore_robots
        self._reader = reader
        self._watched = [Watch(f.name, f.selector, f.attribute) for f in product.watched_fields.all()]
        self._client = client
        self._identity = product.identity()
        self.robots = RobotsReader((run.pk, run.created_at), client, self._identity)

    def get(self, url: str, *, is_retry: bool) -> Fetch:
        """Exactly one request for the page: any other waits for the interval."""
        if self.ignore_robots:
            return self._client.get(url, self._identity, reuse=not is_retry, resend=False)
        return self.robots.get(url, reuse=not is_retry, resend=False)

    def read(self, fetch: Fetch) -> PageFacts:
        return self._reader.call(read_facts, fetch.final_url, fetch.headers, fetch.body, self._watched)
