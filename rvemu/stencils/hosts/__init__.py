"""The host side of each machine's firmware: one module or package each, found by name.

A machine file's `firmware = ["snitch"]` selects `hosts.snitch`, which has

    def kernels(machine: MachineSpec) -> Iterable[Kernel]

and lists the variants of each workload from the plainest to the best. A compiler is a module here
that has

    def kernels_for(stencil: Stencil, machine: MachineSpec) -> Iterable[Kernel]

It is asked about every stencil, and yields nothing for a machine that it cannot target. Both
functions are called just to list what there is, so the real work belongs in `Kernel.prepare`.
"""
