import threading
from queue import SimpleQueue

from toktrace.base.cancellation import checkpoint
from toktrace_app.session.jobs import JobRunner, Lane, job


def test_a_job_that_is_no_longer_wanted_stops_and_the_next_runs():
    results, started = SimpleQueue(), threading.Event()

    def endless():
        started.set()
        while True:
            checkpoint()

    runner = JobRunner(lambda *finished: results.put(finished))
    runner.run_only([job(endless)])
    assert started.wait(30)
    runner.run_only([job(divmod, 1, 0), job(divmod, 7, 2)])
    failed, done = results.get(timeout=30), results.get(timeout=30)
    assert failed[0] == job(divmod, 1, 0) and isinstance(failed[1], ZeroDivisionError)
    assert done == (job(divmod, 7, 2), (3, 1))


def test_a_stalled_job_in_a_lane_of_its_own_holds_up_no_other():
    results, released = SimpleQueue(), threading.Event()
    runner = JobRunner(lambda _, outcome: results.put(outcome))
    runner.run_only([job(released.wait, lane=Lane.OWN), job(abs, -1, lane=Lane.OWN)])
    assert results.get(timeout=30) == 1 and not released.is_set()
    released.set()
