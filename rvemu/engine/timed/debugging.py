"""The timed loop under a debugger, which looks at the harts between cycles."""

from rvemu.engine.native import entry
from rvemu.engine.observers.breaks import look_at, stop_for_hits
from rvemu.engine.state import Stop
from rvemu.engine.subset import u32
from rvemu.engine.timed.loop import Timeline, run_timed


@entry
def run_to_break(timeline: Timeline, cycles: u32) -> None:
    system = timeline.system
    for _ in range(cycles):
        for hart in system.harts:
            look_at(system.breaks, hart)
        if stop_for_hits(system.breaks, system) or system.stop != Stop.NONE:
            return
        run_timed(timeline, 1)
