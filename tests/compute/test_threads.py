import itertools
import time

import pytest

from mpxface._compute.threads import in_batches, stream


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_stream_keeps_its_order_and_stays_close_to_its_reader(n_threads):
    def work(number):
        time.sleep(0.002 * (number % 3 == 0))
        return -number

    tasks = itertools.count()
    assert list(itertools.islice(stream(work, tasks, n_threads), 30)) == list(range(0, -30, -1))
    assert next(tasks) <= 30 + 4 * n_threads


def test_a_stream_raises_where_the_task_failed():
    results = stream(lambda number: 1 / number, [1, 2, 0, 4], 2)
    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_batches_end_by_size_or_by_time():
    assert list(in_batches(range(5), 2, seconds=60)) == [[0, 1], [2, 3], [4]]
    assert list(in_batches(range(2), 9, seconds=-1)) == [[0], [1]]
