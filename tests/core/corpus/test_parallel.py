import multiprocessing
import os
import time
from functools import partial
from itertools import count
from operator import methodcaller

import pytest

from toktrace import TokenizerError
from toktrace.base.cancellation import checkpoint
from toktrace.corpus.dataset import open_dataset
from toktrace.corpus.parallel import map_batches

READ_ROWS = partial(methodcaller, "rows")
ROWS = [{"text": str(n)} for n in range(1000)]
needs_fork = pytest.mark.skipif(
    multiprocessing.get_all_start_methods()[0] != "fork", reason="its workers are local functions"
)


@pytest.mark.parametrize("jobs", [1, 2, 3])
def test_results_come_in_order_with_progress(jobs):
    dataset, seen = open_dataset(ROWS), []
    with map_batches(READ_ROWS, dataset, jobs=jobs, progress=lambda *a: seen.append(a)) as results:
        assert [row for rows in results for row in rows] == list(dataset.rows())
    assert (seen == sorted(seen), seen[-1]) == (True, (1.0, 1000))


def test_an_endless_dataset_is_read_only_a_little_ahead():
    numbers = count()
    with map_batches(READ_ROWS, open_dataset({"n": n} for n in numbers), jobs=2) as results:
        assert next(results)[0].value == {"n": 0}
    assert next(numbers) < 1000
    assert not multiprocessing.active_children()


@needs_fork
def test_ctrl_c_keeps_what_was_done_and_stops_work_that_would_never_end():
    def work(batch):
        while batch.first_number > 1:
            checkpoint()
            time.sleep(0.01)
        return len(batch)

    done = []
    mapped = map_batches(lambda: work, open_dataset(ROWS), jobs=2)
    with pytest.raises(KeyboardInterrupt), mapped as results:
        done.append(next(results))
        raise KeyboardInterrupt
    assert (done, multiprocessing.active_children()) == ([64], [])


@pytest.mark.parametrize(
    ("make_worker", "message"),
    [(partial(os._exit, 1), "was killed"), (partial(open_dataset, "gone"), "gone: no such file")],
)
def test_a_worker_that_dies_or_cannot_start_is_a_clear_error(make_worker, message):
    mapped = map_batches(make_worker, open_dataset(ROWS), jobs=2)
    with pytest.raises(TokenizerError, match=message), mapped as results:
        list(results)
