"""Plain RV32 programs, beside Spike and QEMU. All three must give the same checksum."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks import BOX27, RVEMU, Bench, Guest, Missing, Row, millions

GROUPS = {  # the guests, and the goals against Spike (each guest) and QEMU (their mean)
    "integer": ((Guest("intmix", 31_540, 7000), Guest("sieve", 216_336, 1000)), 1.5, 0.6),
    "floating-point": ((Guest("jacobi5", 54_134, 4000), BOX27), 8.0, 1.2),
}


def measure(bench: Bench) -> Iterator[Row]:
    qemu = [bench.tool("qemu-riscv32")]
    for group, (guests, spike_goal, qemu_goal) in GROUPS.items():
        ratios = []
        for guest in guests:
            long = guest._replace(iterations=4 * guest.iterations)
            ours = bench.guest_rate([*RVEMU, "run", "--machine", "rv32"], long)
            theirs = bench.guest_rate(qemu, guest, tohost=False)
            ratios.append(ours / theirs)
            yield Row(f"`{guest.name}`", millions(ours), f"QEMU {millions(theirs)}", ours / theirs)
            try:
                theirs = bench.guest_rate(
                    bench.spike, guest._replace(iterations=guest.iterations // 4)
                )
            except Missing:
                continue
            peer = f"Spike {millions(theirs)}"
            yield Row(f"`{guest.name}`", millions(ours), peer, ours / theirs, spike_goal)
        yield Row(f"{group} guests, geometric mean", "", "QEMU", geometric_mean(ratios), qemu_goal)
