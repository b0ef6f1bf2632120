"""A decoded instruction."""

from enum import IntEnum


class Unit(IntEnum):
    """The part of a core that carries an instruction out."""

    ALU = 0
    MEMORY = 1
    FENCE = 2
    MULTIPLIER = 3
    DIVIDER = 4
    STREAM_CONFIG = 5
    DMA = 6
    # From here on, the floating-point subsystem.
    SEQUENCER = 7
    STREAM_SWITCH = 8
    FP_MEMORY = 9
    FP_FMA = 10  # add, multiply and multiply-add
    FP_SIMPLE_32 = 11  # signs, min and max, compares, class and moves, up to 32 bits
    FP_SIMPLE_64 = 12
    FP_CONVERT = 13
    FP_DIVIDE = 14
    FP_DOT = 15  # sums and dot products of packed values
