"""Using every core: threads for Polars, which frees the interpreter's lock, else processes."""

import contextvars
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

from mrpatterns.core.flow.report import Report
from mrpatterns.errors import PatternError

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    share: Callable[[Item], float] = lambda _: 0,
) -> Iterator[Result]:
    """Like `map`, on `threads` threads and only a few items ahead. Errors come in order too.

    `share` is how much of the memory an item takes: no more start once those running take it all.
    """
    items = iter(items)
    running: deque[tuple[Future[Result], float]] = deque()
    failure = None
    pool = ThreadPoolExecutor(threads)
    try:
        while True:
            try:
                while len(running) < threads + 2 and sum(taken for _, taken in running) < 1:
                    item = next(items)
                    taken = share(item)
                    running.append(
                        (pool.submit(contextvars.copy_context().run, function, item), taken)
                    )
                    del item
            except StopIteration:
                pass
            except PatternError as error:
                failure, items = error, iter(())
            if not running:
                break
            yield running.popleft()[0].result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failure:
        raise failure


class Processes:
    """Calls `function` in other processes, from any number of threads.

    They are started afresh, since forking after Polars has run hangs the child; and not by
    multiprocessing, which would run the user's script again and needs a class to have a file.
    """

    def __init__(self, function: bytes, count: int, report: Report) -> None:
        self._function, self._report = function, report
        start = (
            f"import sys; sys.path[:] = sys.argv[1:]; import {__package__}.worker as w; w.main()"
        )
        environment = os.environ | dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS"), "1")
        self._all = [
            subprocess.Popen(
                [sys.executable, "-c", start, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                pipesize=1 << 18,
            )
            for _ in range(count)
        ]
        self._idle: queue.SimpleQueue[tuple[Any, bool]] = queue.SimpleQueue()
        for process in self._all:
            self._idle.put((process, False))

    def __call__(self, item: Any) -> Iterator[Any]:
        """The frames of `item`. A process is busy until they have all been taken."""
        process, started = self._idle.get()
        try:
            for message in chain([] if started else [self._function], [item]):
                pickle.dump(message, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            while not isinstance(reply := pickle.load(process.stdout), tuple):
                yield reply
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise PatternError(
                f"a worker process ended with status {process.wait()}; if the system killed it "
                "for want of memory, lower --memory or --num-cores"
            ) from None
        finally:
            self._idle.put((process, True))
        failure, report = reply
        self._report.add(report)
        if failure:
            raise failure

    def close(self) -> None:
        for process in self._all:
            process.kill()
            process.wait()


def end_with_parent() -> None:
    """A parent that is killed outright cannot end this process, which may be deep in a hook."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
