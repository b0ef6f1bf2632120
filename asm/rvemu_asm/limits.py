"""How much the assembler takes before it refuses. Each is far above real use."""

SOURCE_BYTES = 64 << 20  # of one file
LINE_CHARACTERS = 4 << 20
STATEMENTS = 2_000_000  # in one source, with its includes, macros and repeats expanded
EXPANSION_CHARACTERS = 64 << 20  # that macro arguments add to one source
NESTING = 200  # of macros, repeats and includes together
EXPRESSION_DEPTH = 100  # of parentheses and unary operators
EXPRESSION_OPERATORS = 500
PREPROCESSOR_TOKENS = 1_000_000  # that one line expands to
STORED_BYTES = 256 << 20  # of fills and .incbin in one source; long runs of zeros are free
SECTION_BYTES = 1 << 32
OUTPUT_BYTES = 512 << 20  # of an ELF, binary or hex file
ERRORS = 100
