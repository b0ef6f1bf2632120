"""What gcc and clang write, with debugging information, C++ too."""

import pytest

import rvemu
from rvemu.api.program import image_of

TARGET = ("-march=rv32imafd", "-mabi=ilp32d", "-mno-relax", "-ffreestanding", "-S", "-g")
C = r"""
static const char *const names[] = {"north", "south", "th", "south"};
__thread int calls = 3;
double grid[64];
int total;
__attribute__((weak, noinline)) int pick(int n) {
    switch (n) {
    case 0: return names[total & 3][1];
    case 1: return total * 7;
    case 2: return grid[3] * 0.25f;
    case 3: return grid[4] * 0.1 + 0.25;
    case 4: return __atomic_fetch_add(&total, 2, __ATOMIC_SEQ_CST);
    case 5: return "a \"quoted\"\n\377"[total];
    default: return calls++;
    }
}
void _start(void) {
    for (int i = 0; i < 64; i++) grid[i] = pick(i) * 0.1;
    __asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(total));
}
"""
CPP = """
struct Shape { virtual int area() const { return 1; } ~Shape() { ++gone; }
               static inline int gone; };
template <int N> struct Square : Shape { int area() const override { return N * N; } };
inline int &counter() { static int count = 5; return count; }
int risky(const Shape &shape);
extern "C" int _start() {
    Square<3> square;
    try { return risky(square) + counter()++; } catch (int code) { return code; }
}
"""
RUNTIME = (
    "_Z5riskyRK5Shape __gxx_personality_v0 __cxa_begin_catch __cxa_end_catch _Unwind_Resume _ZTIi "
    "_ZTVN10__cxxabiv117__class_type_infoE _ZTVN10__cxxabiv120__si_class_type_infoE memset"
)


def compile_to_assembly(bench, compiler, source, *options):
    output = bench.folder / "compiled.s"
    if compiler == "clang":
        options = ("--target=riscv32", *options)
    bench.tool(compiler, *TARGET, *options, source, "-o", output)
    return output


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
@pytest.mark.parametrize(("name", "text"), [("unit.c", C), ("unit.cpp", CPP)], ids=["c", "c++"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_same_program_as_with_the_usual_assembler(bench, compiler, name, text, level):
    options = [level, "-std=c++17"] if name.endswith("pp") else [level, "-mcmodel=medany"]
    compiled = compile_to_assembly(bench, compiler, bench.write(name, text), *options)
    runtime = bench.write("runtime.s", "".join(f".globl {n}\n{n}: ret\n" for n in RUNTIME.split()))
    theirs = bench.gnu_link(reference_object(bench, compiler, compiled), bench.gnu_object(runtime))
    their_lines = bench.tool("objdump", "--dwarf=decodedline", bench.folder / "gnu.elf")
    linked = bench.gnu_link(bench.our_object(compiled), bench.gnu_object(runtime))
    expected, found = bench.sections(theirs), bench.sections(linked)
    if compiler == "clang":  # it words the same frame rules in other bytes
        assert bool(expected.pop(".eh_frame", 0)) == bool(found.pop(".eh_frame", 0))
    assert found == expected
    our_lines = bench.tool("objdump", "--dwarf=decodedline", bench.folder / "gnu.elf")
    assert rows(our_lines) == rows(their_lines) != set()
    ours = bench.sections(bench.ours(compiled, runtime))
    ours.pop(".eh_frame", 0)  # GNU ld also shares equal entries of this table
    assert ours.items() <= expected.items()


def reference_object(bench, compiler, compiled):
    """GNU as 2.40 cannot read all that clang writes, so clang assembles its own."""
    if compiler == "gcc":
        return bench.gnu_object(compiled)
    output = bench.folder / "clang.o"
    bench.tool("clang", "--target=riscv32", *TARGET[:3], "-c", compiled, "-o", output)
    return output


def rows(decoded):
    lines = (line.split() for line in decoded.splitlines())
    return {tuple(words[1:3]) for words in lines if len(words) > 2 and words[1].isdigit()}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_compiled_code_knows_its_c_lines(bench, compiler):
    compiled = compile_to_assembly(bench, compiler, bench.write("unit.c", C), "-O1")
    assembled = rvemu.assemble(compiled, "rv32")
    assembled.save(bench.folder / "ours.elf")
    bench.gnu_link(reference_object(bench, compiler, compiled))
    for program in (assembled, *(rvemu.load(bench.folder / n) for n in ("ours.elf", "gnu.elf"))):
        line = image_of(program).line_at(program.symbols["pick"].address)
        assert line.file.endswith("unit.c")
        assert line.text == C.splitlines()[line.line - 1]
        assert line.line in (6, 7)


def test_an_error_in_inline_assembly_names_the_c_line(bench):
    source = bench.write("unit.c", '\n\nvoid f(void) { __asm__("addi a0, a0, 5000"); }\n')
    with pytest.raises(rvemu.AssemblyError, match=r"unit.c:3:\d+: error: 5000 is outside"):
        rvemu.assemble(compile_to_assembly(bench, "gcc", source), "rv32")
