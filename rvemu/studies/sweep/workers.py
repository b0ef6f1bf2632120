"""Where tasks run: in processes of this host, or on Dask. Both give outcomes as they come."""

import importlib.util
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

from rvemu.studies.sweep.tasks import Outcome, Task, failure, perform
from rvemu_asm.errors import InputError

Outcomes = Generator[tuple[str, Outcome], None, None]
"""Each under its task's key. Closing it stops the work."""

CONNECT_SECONDS = 10


class _Worker:
    """A process pool would fail every task when one process dies, and cannot be stopped at once."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        resource_tracker.ensure_running()  # it would unblock the signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Ctrl-C is for us alone
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            task = pipe.recv()
            try:
                pipe.send(perform(task))
            except InputError as error:
                pipe.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def run_locally(tasks: Mapping[str, Task], jobs: int) -> Outcomes:
    waiting = list(tasks)[::-1]
    workers: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, str]] = {}  # by pipe
    try:
        while waiting or busy:
            while len(workers) < min(jobs, len(waiting) + len(busy)):
                workers.append(_Worker())
            for worker in workers:
                if waiting and worker.pipe not in busy:
                    busy[worker.pipe] = worker, (key := waiting.pop())
                    with suppress(ConnectionError):  # the answer will tell
                        worker.pipe.send(tasks[key])
            for pipe in wait(list(busy)):
                worker, key = busy.pop(pipe)
                try:
                    outcome = worker.pipe.recv()
                except (EOFError, ConnectionError):
                    worker.stop()
                    workers.remove(worker)
                    status = worker.process.exitcode
                    outcome = failure(f"its process ended with status {status}", lasting=False)
                if isinstance(outcome, InputError):
                    raise outcome
                yield key, outcome
    finally:
        for worker in workers:
            worker.stop()


def require_dask(address: str) -> None:
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    if importlib.util.find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: pip install 'rvemu[dask]'")


def run_on_dask(tasks: Mapping[str, Task], address: str, notify: Callable[[str], None]) -> Outcomes:
    if not tasks:
        return
    dask: Any = importlib.import_module("distributed")
    for name in ("distributed", "distributed.client"):  # they log what is reported below
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            notify("waiting for the scheduler to get a worker")
        keys = {
            client.submit(_Sealed(task), key=f"rvemu-{key}-{client.id}"): key
            for key, task in tasks.items()
        }
        for future in dask.as_completed(keys, loop=client.loop):
            try:
                outcome = future.result()
            except dask.KilledWorker:
                outcome = failure("each worker that ran it died", lasting=False)
            except InputError:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}".partition("\n")[0]
                raise InputError(f"Dask at {address} could not run a point: {cause}") from None
            yield keys.pop(future), outcome
            future.release()


class _Sealed:
    """Dask looks inside the tuples among a call's arguments, and leaves this alone."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def __call__(self) -> Outcome:
        return perform(self.task)
