import threading
from queue import SimpleQueue

from toktrace.base.cancellation import checkpoint
from toktrace_app.tui.jobs import Job, Jobs


def test_a_job_that_is_no_longer_wanted_stops_and_the_next_runs():
    results, started = SimpleQueue(), threading.Event()

    def endless():
        started.set()
        while True:
            checkpoint()

    jobs = Jobs(lambda job, result: results.put(result))
    jobs.want([Job(("sum", None), "old", endless)])
    assert started.wait(30)
    jobs.want([Job(("sum", None), "new", lambda: 1 / 0), Job(("other", None), "", lambda: 7)])
    failed, done = results.get(timeout=30), results.get(timeout=30)
    assert (failed.key, type(failed.error), done.value) == ("new", ZeroDivisionError, 7)
