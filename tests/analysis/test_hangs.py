"""Hang reports, beyond the gallery's: chains, folding, and loops that do end."""

import pytest

import gallery
import rvemu

BOTH = pytest.mark.parametrize("timed", [False, True], ids=["untimed", "timed"])


def run(body, machine="snitch", limit=None, prelude='.include "snitch.inc"\n', **options):
    emulator = rvemu.Machine(machine, **options)
    emulator.load(rvemu.assemble(prelude + body, machine, name="t.s", include=[gallery.FOLDER]))
    return emulator.run(limit)


def report(body, *arguments, **options):
    with pytest.raises(rvemu.Deadlock) as caught:
        run(body, *arguments, **options)
    return str(caught.value)


@BOTH
def test_the_chain_leads_from_other_clusters_to_the_starved_stream(timed):
    body = """li t0, 11
        bne a0, t0, 1f
        csrsi STREAMS, 1
        fmv.d fa0, ft1
        await_fpu
    1:  csrr zero, BARRIER
        la s0, input
        li t1, 1
        amoadd.w zero, t1, (s0)
        li t1, 27
    2:  lw t0, 0(s0)
        bne t0, t1, 2b
        exit
    """
    first, _, *rest = report(
        body, "manticore", timed=timed, settings={"clusters.count": 3}
    ).splitlines()
    assert first.startswith("t.s:5:9: error: hart 11 waits at t.s:5 for an element of stream 1")
    assert rest[0] == "  harts 9-10, 12-17 wait at t.s:7 for hart 11 to reach the barrier"
    assert rest[1].startswith(
        "  harts 0-8, 18-26 wait at t.s:12 for input to become 27; it holds 18"
    )


@BOTH
def test_a_whole_chip_is_folded_into_a_few_lines(timed):
    body = "csrr a0, mhartid\nli t0, 4000\n1: beq a0, t0, 1b\nbsp.sync\nwfi"
    text = report(body, "ipu", prelude="", timed=timed)
    assert text.startswith("t.s:3:1: error: hart 4000 waits at t.s:3 for a loop to end")
    assert "harts 0-3999, 4001-7295 wait at t.s:4 for hart 4000 to reach the sync" in text
    assert len(text.splitlines()) < 6


@BOTH
def test_a_circle_of_waits_is_called_a_deadlock(timed):
    body = """
    reader: la t0, source
            cb.cfg 1, t0, t1
            cb.wait a1, 1, s0
            cb.push 0, s0
            wfi
    compute: cb.wait a1, 0, s0
            cb.push 1, s0
    writer: wfi
    """
    text = report(body, "grayskull", prelude='.include "card.inc"', timed=timed)
    assert "error: deadlock: hart 0 waits at t.s:4 for 1 page of buffer 1" in text
    assert "hart 1 waits at t.s:7 for 1 page of buffer 0" in text


@BOTH
def test_a_poll_with_a_long_pause_in_it_is_found(timed):
    body = """only 0
    1:  li t1, 900
    2:  addi t1, t1, -1
        bnez t1, 2b
        lw t0, flag
        beqz t0, 1b
        exit
    """
    assert "waits at t.s:6 for flag to change" in report(body, timed=timed)


@BOTH
def test_a_poll_that_gives_up_after_a_count_is_no_hang(timed):
    body = f"""only 0
        li s1, {1_000_000 if timed else 15_000_000}
        la s0, flag
    1:  addi s1, s1, -1
        lw t0, 0(s0)
        beqz s1, 2f
        beqz t0, 1b
    2:  exit
    """
    assert run(body, timed=timed, settings={"cores.compute.count": 1}).exit_code == 0


@BOTH
def test_a_core_may_idle_in_a_loop_while_its_fpu_and_streams_work(timed):
    body = """only 0
        fcvt.d.w fa0, zero
        li t0, 20000
        frep.o t0, 1
        fadd.d fa0, fa0, fa0
        li t0, 1
        fmv.w.x fa1, t0
        fsw fa1, tohost, t0
    1:  j 1b
    """
    assert run(body, timed=timed).exit_code == 0


@BOTH
def test_a_loop_that_only_drains_a_stream_ends_with_it(timed):
    body = """only 0
        li t0, 9999; scfgwi t0, BOUND | 0
        la t0, x; scfgwi t0, READ | 0
        csrsi STREAMS, 1
    1:  fmv.d fa0, ft0
        j 1b
    """
    assert "for element 10001 of stream 0" in report(body, timed=timed)


def test_a_limit_says_where_the_harts_are():
    with pytest.raises(rvemu.LimitReached) as caught:
        run("only 2\n1: addi t0, t0, 1; j 1b", limit=5000)
    assert "hart 2 is at t.s:3" in str(caught.value)
    assert "harts 0-1, 3-8 wait at" in str(caught.value)
