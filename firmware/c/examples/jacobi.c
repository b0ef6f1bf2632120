/* Jacobi relaxation on a Snitch cluster, with streams and FREP: each cell becomes the mean of its
 * four neighbours. The DMA core moves the grid, and each compute core takes a band of its rows.
 *
 *     rvemu run jacobi.c --timed --load grid=in.npy --dump grid:float64:66x66=out.npy
 */
#include <rvemu.h>
#include <stdio.h>

#ifndef STEPS
#define STEPS 4
#endif

enum { SIZE = 66, INNER = SIZE - 2, ROWS = INNER / COMPUTE_CORES, GROUPS = INNER / 4 };
_Static_assert(INNER % COMPUTE_CORES == 0 && INNER % 4 == 0, "the work must divide evenly");

double grid[SIZE][SIZE];
static TCDM double tiles[2][SIZE][SIZE];

/* Four cells are in hand at once, so that no instruction waits for the one before it. */
static void relax_band(double *out, const double *in) {
    stream_read(0, in - SIZE, {4, 1}, {2, 2 * SIZE}, {GROUPS, 4}, {ROWS, SIZE}); /* up, down */
    stream_read(1, in - 1, {4, 1}, {2, 2}, {GROUPS, 4}, {ROWS, SIZE});           /* left, right */
    stream_write(2, out, {INNER, 1}, {ROWS, SIZE});
    __asm__ volatile(STREAMS_ON
                     "frep.o %[last], 16\n"
                     ".irp n, 0, 1, 2, 3; fadd.d fa\\n, ft0, ft1; .endr\n"
                     ".irp n, 0, 1, 2, 3; fadd.d fa\\n, fa\\n, ft0; .endr\n"
                     ".irp n, 0, 1, 2, 3; fadd.d fa\\n, fa\\n, ft1; .endr\n"
                     ".irp n, 0, 1, 2, 3; fmul.d ft2, fa\\n, %[weight]; .endr"
                     STREAMS_OFF
                     :
                     : [last] "r"(ROWS * GROUPS - 1), [weight] "f"(0.25)
                     : STREAM_CLOBBERS, "fa0", "fa1", "fa2", "fa3");
    stream_wait(2);
}

int main(void) {
    if (is_dma_core()) {
        dma_copy(tiles[0], grid, sizeof grid);
        dma_copy(tiles[1], grid, sizeof grid); /* for its boundary */
        dma_wait();
    }
    barrier();

    uint32_t start = cycles();
    for (int step = 0; step < STEPS; step++) {
        if (!is_dma_core()) {
            unsigned row = 1 + core_id() * ROWS;
            relax_band(&tiles[1 - step % 2][row][1], &tiles[step % 2][row][1]);
        }
        barrier();
    }
    unsigned taken = cycles() - start;

    if (is_dma_core()) {
        dma_copy(grid, tiles[STEPS % 2], sizeof grid);
        dma_wait();
        double busy = 100.0 * STEPS * ROWS * INNER * 4 / taken;
        if (busy <= 100) /* untimed, cycles() counts only this core's instructions */
            printf("%d steps in %u cycles: the FPUs were %.1f%% busy\n", STEPS, taken, busy);
    }
    return 0;
}
