"""Units to a program: linker scripts, placement and relocation."""
