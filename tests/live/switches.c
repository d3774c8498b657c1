/* Stacks that go on somewhere else: in Go's runtime, on fibers, and behind return probes. */
#include "symbols/golang.h"
#include "symbols/machine.h"
#include "tests/support/fixtures.h"
#include "tests/support/folded.h"

#define WORK "^go;runtime.goexit[^;]*;runtime.main;main.main;main.work;"

static void needs_x86_64(void)
{
    needs_sampling();
    if (OWN_MACHINE != EM_X86_64)
        test_skip("the expected stacks are those of x86-64");
}

static void build_go(void)
{
    needs_x86_64();
    needs_program("go");
    must_run("GOCACHE=%s GOFLAGS= CGO_ENABLED=1 go build -o $SCRATCH/go "
             "tests/fixtures/switches.go",
             built("go-cache"));
}

static const char *go_stacks(const char *mode)
{
    return must_run(FOLDED "-F 10000 -- $SCRATCH/go %s", mode);
}

TEST(go_keeps_its_callers_across_each_switch_of_stacks)
{
    static const char *const cases[][3] = {
        {"cgo", "c_spin$",
         WORK "main._Cfunc_c_spin[^;]*;(runtime.cgocall;)?runtime.asmcgocall[^;]*;c_spin$"},
        {"callback", "churn$",
         WORK "main._Cfunc_c_relay[^;]*;runtime.cgocall;backInGo;crosscall2;runtime.cgocallback.*"
              "churn$"},
        {"thread", "churn$", "^go;\\[cut\\];backInGo;crosscall2;runtime.cgocallback.*churn$"},
        {"systemstack", "Stack.func1.*pcvalue",
         WORK "(runtime.Stack;)?runtime.systemstack[^;]*;runtime.Stack.func1;"},
        /* From Go 1.21 morestack clears the frame pointer. */
        {"morestack", "copystack",
         "^go;(runtime.goexit[^;]*;[^;]+;main.grow;(main.deepen;)*)?runtime.morestack[^;]*;runtime."
         "newstack;runtime.copystack"},
        {"mcall", "gosched_m", "^go;runtime.mcall;runtime.gosched_m"},
        {"vdso", "time.now.*clock_gettime",
         WORK "time.Now;(time.runtimeNow;)?time.now[^;]*;[^;]*clock_gettime"},
        {"signal", "sigtramp", WORK "syscall.Tgkill;.*Syscall6?;[^;]+;runtime.sigtramp"},
    };
    build_go();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_stacks(go_stacks(cases[i][0]), cases[i][2], cases[i][1], 90);
}

/* As Go 1.26 builds it. An older program no longer runs after this. */
static void clear_text_start(const char *path)
{
    enum { TEXT_START = 24 };
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(path));
    Elf64_Shdr header;
    require(elf_file_section_named(file, ".gopclntab", &header));
    must_run("dd if=/dev/zero of=%s bs=1 count=8 seek=%lu conv=notrunc", path,
             header.sh_offset + TEXT_START);
}

TEST(stripped_go_with_cgo_is_named_though_its_table_has_no_start)
{
    build_go();
    uint64_t address = g_ascii_strtoull(must_run("nm $SCRATCH/go | grep ' main.churn$'"), NULL, 16);
    must_run("strip $SCRATCH/go");
    clear_text_start(scratch("go"));
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(scratch("go")));
    const struct go_table *table = test_keep(go_table_load(file), (GDestroyNotify)go_table_free);
    struct symbol symbol;
    require(go_table_find(table, address + 1, &symbol) && symbol.start == address);
    assert_string_equal(symbol.name, "main.churn");
}

TEST(a_whole_fiber_stack_is_not_cut)
{
    static const char *const ways[][2] = {
        {"makecontext", "^fibers;[^;[]+;fiber_main;grind$"},
        {"boost", "^fibers;start_like_boost;fiber_main;grind$"},
        {"null-return", "^fibers;fiber_main;grind$"},
        {"null-frame", "^fibers;start_with_null_frame;fiber_main;grind$"},
        {"nothing", "^fibers;\\[cut\\];start_with_nothing;fiber_main;grind$"},
    };
    needs_x86_64();
    build_fixture("fibers", "gcc", "fibers.c", "");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        expect_stacks(must_run(FOLDED "-- $SCRATCH/fibers %s", ways[i][0]), ways[i][1], "grind$",
                      99);
}
