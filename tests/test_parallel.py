import os
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from facerec import FacerecError, FacerecWarning, parallel
from facerec.errors import warn


@pytest.fixture
def three_threads():
    parallel.cores()  # which loads BLAS
    with threadpool_limits(3, "blas"):
        yield


def test_threads_keep_the_order_of_answers_and_warnings(three_threads):
    def work(number):
        time.sleep(0.02 * (number == 0))  # the others overtake it
        warn(f"w{number}")
        return number, threading.get_ident()

    with pytest.warns(FacerecWarning) as caught:
        numbers, threads = zip(*parallel.in_order(work, range(40)), strict=True)
    assert numbers == tuple(range(40)) and len(set(threads)) > 1
    assert [str(warning.message) for warning in caught] == [f"w{at}" for at in range(40)]


def test_with_one_thread_allowed_none_is_started(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", None)
    parallel.cores()
    with threadpool_limits(1, "blas"):
        assert list(parallel.in_order(abs, range(-9, 0))) == list(range(9, 0, -1))


def test_threads_stay_only_a_little_ahead_of_the_reader(three_threads):
    started = []
    answers = parallel.in_order(started.append, range(1000))
    next(answers)
    time.sleep(0.05)
    answers.close()
    assert len(started) < 20


def test_work_that_overlaps_leaves_blas_as_it_was(three_threads):
    before = threadpool_info()
    first, second = parallel.one_blas_thread(), parallel.one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert parallel.cores() == 1
    second.__exit__(None, None, None)
    assert threadpool_info() == before


def test_the_libraries_can_be_held_to_one_thread_while_ours_go_on(three_threads):
    with parallel.own_threads_only():
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        assert parallel.cores() == 3
        assert parallel.on_all_cores(lambda _: parallel.cores(), range(4)) == [1] * 4
    assert parallel.cores() == 3


def test_other_processes_send_back_their_answers_warnings_and_errors(three_threads):
    def work(item):
        if item == "fail":
            raise FacerecError("it failed")
        if item == "crash":
            os._exit(1)
        warn(f"from {item}")
        return item, os.getpid()

    with pytest.warns(FacerecWarning) as caught:
        answers = dict(parallel.in_processes(work, "ab"))
    assert sorted(answers) == ["a", "b"] and os.getpid() not in answers.values()
    assert sorted(str(warning.message) for warning in caught) == ["from a", "from b"]
    for item, cause in (("fail", "it failed"), ("crash", "lack of memory")):
        with pytest.raises(FacerecError, match=cause):
            list(parallel.in_processes(work, [item, item]))


def test_on_one_core_no_process_is_started():
    parallel.cores()
    with threadpool_limits(1, "blas"):
        assert set(parallel.in_processes(lambda _: os.getpid(), "abc")) == {os.getpid()}
