"""Shares many like jobs between the caller and its cores, or hands them all to an executor."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, as_completed, wait
from typing import Any

import cloudpickle

type Done[R] = Iterator[tuple[int, R | Exception]]

_STARTING = 0.6  # seconds that a new process takes to import and build
_BATCH = 0.05  # seconds of work that hide the cost of sending it
_MOST_TASKS = 256


def _work[J, R](function: Callable[[J], R], batch: Sequence[tuple[int, J]]) -> list[tuple[int, R | Exception]]:
    def outcome(job: J) -> R | Exception:
        try:
            return function(job)
        except Exception as error:  # even a slip in the user's own function loses no other job
            return error

    return [(index, outcome(job)) for index, job in batch]


def here[J, R](function: Callable[[J], R], jobs: Sequence[tuple[int, J]]) -> Done[R]:
    """The outcome of each numbered job, or its exception."""
    return (done for job in jobs for done in _work(function, [job]))


def on_executor[J, R](function: Callable[[J], R], jobs: Sequence[tuple[int, J]], executor: Executor) -> Done[R]:
    """As `here`, in the order of finishing. The jobs of a worker that is lost have its error."""
    size = math.ceil(len(jobs) / _MOST_TASKS)
    batches = [jobs[first : first + size] for first in range(0, len(jobs), size)]
    tasks = {executor.submit(_Task(function, batch)): batch for batch in batches}
    try:
        for future in as_completed(tasks):
            error = future.exception()
            yield from [(index, error) for index, _ in tasks[future]] if error else future.result()  # type: ignore[misc]
    finally:
        for future in tasks:
            future.cancel()


def on_cores[J, R](function: Callable[[J], R], jobs: Sequence[tuple[int, J]], each: float, *, threads: bool) -> Done[R]:
    """As `here`, for jobs of about `each` seconds. The caller works too, so no time is lost to starting the others."""
    others = min(os.process_cpu_count() or 1, len(jobs)) - 1
    if others < 1 or (not threads and not _Pool.warm and each * len(jobs) < _STARTING):
        yield from here(function, jobs)
        return
    executor = ThreadPoolExecutor(others) if threads else _Pool.get()
    waiting, tasks = deque(jobs), dict[Future[Any], list[tuple[int, J]]]()
    most, ready = max(math.ceil(_BATCH / each), 1), threads
    try:
        while waiting or tasks:
            share = len(waiting) // (others + 1)  # nobody is left with a queue while another idles
            while len(tasks) < min(others * (2 if ready else 1), share):
                batch = [waiting.pop() for _ in range(max(min(most if ready else 1, share // 4), 1))]
                tasks[executor.submit(_Task(function, batch))] = batch
                share = len(waiting) // (others + 1) + len(tasks)
            if waiting:
                yield from _work(function, [waiting.popleft()])
            elif not ready:  # they are still starting, and the caller is quicker
                waiting.extend(job for batch in tasks.values() for job in batch)
                tasks, others = {}, 0
            else:
                wait(tasks, return_when=FIRST_COMPLETED)
            for future in [future for future in tasks if future.done()]:
                batch, ready = tasks.pop(future), True
                if future.exception():  # a job that does not pickle, or a worker that died
                    waiting.extend(batch)
                    others = 0
                else:
                    yield from future.result()
    finally:
        for future in tasks:
            future.cancel()
        if threads:
            executor.shutdown(wait=False)


class _Pool:
    """Worker processes that outlive a sweep. Unlike the standard library's, they do not run the user's script again."""

    warm = False

    @classmethod
    def get(cls) -> Executor:
        import loky

        cls.warm = True
        single = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
        executor: Executor = loky.get_reusable_executor((os.process_cpu_count() or 2) - 1, timeout=300, env=single)
        return executor


class _Task:
    """A batch that any executor can send, though it holds lambdas."""

    def __init__(self, function: Callable[[Any], Any], batch: Sequence[tuple[int, Any]]) -> None:
        self._arguments = function, batch

    def __call__(self) -> list[tuple[int, Any]]:
        return _work(*self._arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (cloudpickle.dumps(self._arguments),)


def _unpacked(content: bytes) -> _Task:
    return _Task(*cloudpickle.loads(content))
