"""Runs a study's experiments on all the host's processors."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import TypeVar

from rvemu.machines.parts.threads import processors

T = TypeVar("T")
MAX_WORKERS = 8  # each holds a whole machine's memory


def run_all(
    experiments: Mapping[str, Callable[[], T]], progress: Callable[[int, int, str], None]
) -> dict[str, T]:
    """Each experiment's result, under its name. They start in order, so put the long ones first.

    Experiments and results are pickled: use `functools.partial` over a module's own function.
    """
    others = set(multiprocessing.active_children())
    workers = max(1, min(len(experiments), processors(), MAX_WORKERS))
    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        try:
            names = {pool.submit(experiment): name for name, experiment in experiments.items()}
            for done, future in enumerate(as_completed(names), 1):
                future.result()
                progress(done, len(names), names[future])
        except BaseException:  # a failure or Ctrl-C ends the study at once
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
    return {name: future.result() for future, name in names.items()}


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only their parent is to report a Ctrl-C
    os.environ["RVEMU_THREADS"] = "1"  # the workers fill the processors already
