"""Working on several cores, with the results, errors and warnings of a plain loop.

Processes come from joblib, and threads from the standard library. joblib's threads look for an
answer only every 10 ms, and work ahead of a slow reader without limit.
"""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from facerec.errors import FacerecError, held_warnings, warn
from facerec.progress import track

Item = TypeVar("Item")
Answer = TypeVar("Answer")

MOST_PROCESSES = 4  # each loads the libraries and the data anew

_cores: ContextVar[int | None] = ContextVar("cores", default=None)


def cores() -> int:
    """How many threads to use: as many as BLAS may, which OMP_NUM_THREADS and threadpoolctl set."""
    if count := _cores.get():
        return count
    # OpenCV brings a BLAS of its own, which some of its builds hold to one thread.
    if pools := [pool for pool in _blas().info() if "opencv" not in pool["filepath"]]:
        return min(pool["num_threads"] for pool in pools)
    # Apple's Accelerate has no thread count to ask for.
    given = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(given)) if given.isdecimal() else os.cpu_count() or 1


def on_all_cores(
    work: Callable[[Item], Answer], items: Sequence[Item], description: str | None = None
) -> list[Answer]:
    """`work` for each item, in order. With a `description`, the progress is shown."""
    if len(items) <= 1:
        return [work(item) for item in items]
    answers = in_order(work, items, multiplies=True)
    return list(track(answers, description, len(items)) if description else answers)


def in_order(
    work: Callable[[Item], Answer], items: Sequence[Item], *, multiplies: bool = False
) -> Iterator[Answer]:
    """Yield `work` for each item. The threads stay only a little ahead, which bounds the memory.

    Give `multiplies` for work that consists of matrix products. BLAS then runs each product on
    one thread, so that a block stays in one core's cache from one step to the next.
    """
    if (threads := min(cores(), len(items))) <= 1:
        yield from map(work, items)
        return
    with one_blas_thread(multiplies), ThreadPoolExecutor(threads) as pool:
        yield from submitted(pool, work, items, ahead=4 * threads)


def submitted(
    executor: Executor, work: Callable[[Item], Answer], items: Iterable[Item], ahead: int
) -> Iterator[Answer]:
    """Yield `work` for each item, done by any executor, with at most `ahead` answers waiting."""
    pending: deque[Future[tuple[Answer, list[str]]]] = deque()

    try:
        for item in items:
            pending.append(executor.submit(partial(_as_worker, work, item)))
            if len(pending) >= ahead:
                yield _warn_again(pending.popleft().result())
        while pending:
            yield _warn_again(pending.popleft().result())
    finally:
        for future in pending:
            future.cancel()


def in_processes(work: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
    """Start `work` on the items at once, and yield the answers as they are finished.

    This is for work in plain Python, which threads do not speed up.
    """
    from joblib import Parallel, delayed, parallel_config

    count = min(cores(), MOST_PROCESSES, len(items))
    if count <= 1:
        return map(work, items)
    # A process gets as many threads as this one has, so that it rounds alike.
    with parallel_config("loky", inner_max_num_threads=cores()), _ignoring_ctrl_c():
        pool = Parallel(count, return_as="generator_unordered", batch_size=1)
        return _from_processes(pool(delayed(_with_warnings)(work, item) for item in items))


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that starts now inherits this, and so prints no traceback before we end it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _from_processes(outcomes: Iterator[tuple[Answer, list[str]]]) -> Iterator[Answer]:
    try:
        yield from map(_warn_again, outcomes)
    except BrokenExecutor:
        raise FacerecError(
            "a process was ended, perhaps for lack of memory; OMP_NUM_THREADS=1 uses only one"
        ) from None


def _as_worker(work: Callable[[Item], Answer], item: Item) -> tuple[Answer, list[str]]:
    _cores.set(1)
    return _with_warnings(work, item)


def _with_warnings(work: Callable[[Item], Answer], item: Item) -> tuple[Answer, list[str]]:
    with held_warnings() as warnings:
        return work(item), warnings


def _warn_again(outcome: tuple[Answer, list[str]]) -> Answer:
    answer, warnings = outcome
    for message in warnings:
        warn(message)
    return answer


def _blas() -> ThreadpoolController:
    import numpy  # noqa: F401  (its BLAS must be loaded to be found)

    return _loaded_blas("scipy.linalg" in sys.modules)


@cache
def _loaded_blas(with_scipy: bool) -> ThreadpoolController:
    """Searching for the libraries is slow. It is repeated once scipy has loaded its own BLAS."""
    return ThreadpoolController().select(user_api="blas")


_limits: list[Any] = []  # one for each block that is open, in any thread
_limits_lock = threading.Lock()


@contextmanager
def one_blas_thread(wanted: bool = True) -> Iterator[None]:
    """The limit holds for the whole process, so the last block to end restores the first count."""
    if not wanted:
        yield
        return
    with _limits_lock:
        _limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _limits_lock:
            _limits.pop().restore_original_limits()


@contextmanager
def own_threads_only() -> Iterator[None]:
    """Hold the libraries to one thread, while `on_all_cores` keeps all of its own.

    The libraries' threads spin while they wait, which stalls another process on the same cores.
    """
    token = _cores.set(cores())
    try:
        with one_blas_thread(), threadpool_limits(1):  # which also finds OpenMP and OpenCV
            yield
    finally:
        _cores.reset(token)
