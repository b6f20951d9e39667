import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from knugi.child_process import ChildPool, ProcessDied
from knugi.extract import read_page

URL = "https://shop.example/"
HEADERS = [("Content-Type", "text/html; charset=utf-8")]


@pytest.fixture
def reader():
    with closing(ChildPool(longest_seconds=60)) as made:
        yield made


def body(number):
    return f"<title>商品 {number}</title><p>{'x' * (number * 20_000)}".encode()


def test_each_thread_gets_the_facts_of_its_own_page(reader):
    with ThreadPoolExecutor(16) as threads:
        read = list(threads.map(lambda number: reader.call(read_page, URL, HEADERS, body(number), []), range(100)))
    assert read == [read_page(URL, HEADERS, body(number)) for number in range(100)]


def test_a_page_that_kills_the_reader_takes_no_other_with_it(reader):
    def title(number):
        try:
            return reader.call(read_page, URL, None if number % 10 == 5 else HEADERS, body(number), []).facts["title"]
        except ProcessDied:
            return None

    with ThreadPoolExecutor(8) as threads:
        titles = list(threads.map(title, range(20)))
    assert titles == [None if number % 10 == 5 else f"商品 {number}" for number in range(20)]


@pytest.mark.skipif(os.cpu_count() == 1, reason="about a second core")
@pytest.mark.parametrize(("callers", "children"), [(3, 1), (8, 2)])
def test_a_second_child_starts_only_when_calls_pile_up(reader, callers, children):
    child_after_a_pause = "__import__('time').sleep(0.1) or __import__('os').getpid()"
    with ThreadPoolExecutor(callers) as threads:
        assert len(set(threads.map(lambda _: reader.call(eval, child_after_a_pause), range(16)))) == children


def test_an_answer_of_none_is_no_crash(reader):
    child = reader.call(os.getpid)
    assert reader.call(os.getenv, "NO SUCH VARIABLE") is None
    assert reader.call(os.getpid) == child != os.getpid()


def test_a_call_that_hangs_is_given_up_and_the_next_is_served():
    with closing(ChildPool(longest_seconds=1)) as apart:
        with pytest.raises(ProcessDied):
            apart.call(signal.pause)
        assert apart.call(pow, 2, 3) == 8


@pytest.mark.parametrize("size", [1, 4 * 2**20], ids=["waiting for the answer", "waiting to send the call"])
def test_a_frozen_child_is_replaced_and_the_call_is_answered(size):
    with closing(ChildPool(longest_seconds=2)) as reader:
        frozen = reader.call(os.getpid)
        os.kill(frozen, signal.SIGSTOP)
        assert reader.call(len, bytes(size)) == size
        assert reader.call(os.getpid) != frozen
