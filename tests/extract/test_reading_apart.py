from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from knugi.extract import read_facts
from knugi.extract.apart import Reader, Unreadable

URL = "https://shop.example/"
HEADERS = [("Content-Type", "text/html; charset=utf-8")]


@pytest.fixture
def reader():
    with closing(Reader()) as made:
        yield made


def body(number):
    return f"<title>商品 {number}</title><p>{'x' * (number * 20_000)}".encode()


def test_each_thread_gets_the_facts_of_its_own_page(reader):
    with ThreadPoolExecutor(16) as threads:
        read = list(threads.map(lambda number: reader.read(URL, HEADERS, body(number), []), range(100)))
    assert read == [read_facts(URL, HEADERS, body(number)) for number in range(100)]


def test_a_page_that_kills_the_reader_takes_no_other_with_it(reader):
    def title(number):
        try:
            return reader.read(URL, None if number % 10 == 5 else HEADERS, body(number), [])["title"]
        except Unreadable:
            return None

    with ThreadPoolExecutor(8) as threads:
        titles = list(threads.map(title, range(20)))
    assert titles == [None if number % 10 == 5 else f"商品 {number}" for number in range(20)]
