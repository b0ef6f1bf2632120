"""An RV32 emulator and assembler for stencil accelerators."""
