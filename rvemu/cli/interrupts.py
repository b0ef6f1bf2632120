"""Ctrl-C, for when Python cannot raise it: one numpy call on a huge grid can take seconds."""

import _thread
import os
import signal
import sys
import time
from contextlib import suppress

from rvemu.api import files

MESSAGE, STATUS = "rvemu: interrupted", 130
_GRACE_SECONDS = 0.4
_SHOW_CURSOR = "\r\x1b[K\x1b[?25h"  # a progress line hides it


def enforce() -> None:
    """End the process if, a moment after a Ctrl-C, this thread is still in the same call."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    _thread.start_new_thread(_watch, (reader, _thread.get_ident()))


def _place(thread: int) -> object:
    frame = sys._current_frames().get(thread)
    return frame and (frame, frame.f_lasti)


def _watch(reader: int, thread: int) -> None:
    while signal.SIGINT not in os.read(reader, 64):
        pass
    before = _place(thread)
    time.sleep(_GRACE_SECONDS)
    if before and _place(thread) == before:
        files.discard_unfinished()
        with suppress(OSError):
            os.write(2, f"{_SHOW_CURSOR * os.isatty(2)}{MESSAGE}\n".encode())
        os._exit(STATUS)
