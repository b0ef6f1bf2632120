"""ELF files and the DWARF inside them. Only these modules import construct or pyelftools."""
