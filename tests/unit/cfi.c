/* Rules from call frame information that the assembler wrote, in each form that a file can have. */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbols/helper.h"
#include "symbols/unwind_table.h"
#include "tests/support/fixtures.h"

/* Each nop is one byte, so the row after the Nth of them holds at CODE + N. */
static const char program[] =
    ".globl _start\n"
    "_start: .cfi_startproc\n"
    "nop; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
    "nop; .cfi_remember_state; .cfi_def_cfa_register rbp\n"
    "nop; .cfi_restore rbp; .cfi_register rip, rdx\n"
    "nop; .cfi_restore_state\n"
    /* The CFA is the word at rsp + 40, plus 8. rbp is saved at rsp - 8. */
    "nop; .cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8\n"
    ".cfi_escape 0x10, 6, 2, 0x77, 0x78\n"
    /* A multiplication is too intricate. */
    "nop; .cfi_escape 0x0f, 4, 0x77, 0, 0x32, 0x1e\n"
    "nop; .cfi_undefined rip\n"
    /* It restores a state, and none is remembered. */
    "nop; .cfi_escape 0x0b\n"
    "nop; .cfi_endproc\n"
    "nop; nop\n"
    ".cfi_startproc; .cfi_signal_frame; nop; .cfi_endproc\n"
    /* So that compressing is worth it. */
    ".rept 200; .cfi_startproc; nop; .cfi_endproc; .endr\n";

enum { CODE = 0x1000, RDX = 1, RBP = 6, RSP = 7 };

static void build(const char *section, const char *link_options)
{
    needs_program("ld.lld");
    must_run("clang --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib -pie "
             "-Wl,-z,max-page-size=4096,-Ttext=0x1000%s %s -o $SCRATCH/rules",
             link_options,
             scratch_file("rules.s", format(".cfi_sections %s\n%s", section, program)));
}

static struct unwind_table *load(void)
{
    struct stat status;
    require(stat(scratch("rules"), &status) == 0);
    return test_keep(unwind_table_load(&(struct origin){scratch("rules"), .inode = status.st_ino},
                                       &(struct process_ref){.is_recorded = true}),
                     (GDestroyNotify)unwind_table_free);
}

static bool is(struct formula formula, struct formula expected)
{
    return memcmp(&formula, &expected, sizeof formula) == 0;
}

static void expect_all_rules(void)
{
    struct unwind_table *table = load();
    require(table && !unwind_table_trouble(table));
    struct rule at[11];
    for (size_t i = 0; i < G_N_ELEMENTS(at); i++)
        at[i] = unwind_table_rule(table, CODE + i);
    require(at[0].kind == RULE_CALL && is(at[0].cfa, formula_sum(RSP, 8)));
    require(is(at[0].pc, (struct formula){.base = BASE_CFA, .offset = -8, .loads = true}));
    require(is(at[0].fp, formula_sum(RBP, 0)));
    require(is(at[1].cfa, formula_sum(RSP, 16)));
    require(is(at[1].fp, (struct formula){.base = BASE_CFA, .offset = -16, .loads = true}));
    require(is(at[2].cfa, formula_sum(RBP, 16)));
    require(is(at[3].fp, at[0].fp) && is(at[3].pc, formula_sum(RDX, 0)));
    assert_memory_equal(&at[4], &at[1], sizeof *at);
    require(is(at[5].cfa, (struct formula){.base = RSP, .offset = 40, .loads = true, .addend = 8}));
    require(is(at[5].fp, (struct formula){.base = RSP, .offset = -8, .loads = true}));
    require(at[6].kind == RULE_CALL && at[6].cfa.base == BASE_UNKNOWN);
    require(at[7].kind == RULE_OUTERMOST);
    require(at[8].kind == RULE_NONE);
    require(at[9].kind == RULE_NONE && !at[9].flags);
    require(at[10].kind == RULE_NONE && at[10].flags == RULE_BEFORE_FUNCTION);
}

TEST(eh_frame_gives_its_rules_with_an_index_and_without)
{
    build(".eh_frame", "");
    expect_all_rules();
    require(unwind_table_rule(load(), CODE + 11).kind == RULE_SIGNAL);
    build(".eh_frame", ",--no-eh-frame-hdr");
    expect_all_rules();
}

TEST(eh_frame_is_found_in_a_file_without_sections)
{
    build(".eh_frame", "");
    must_run("llvm-objcopy --strip-sections $SCRATCH/rules");
    expect_all_rules();
}

TEST(debug_frame_gives_its_rules_plain_and_in_both_compressed_forms)
{
    build(".debug_frame", "");
    expect_all_rules();
    build(".debug_frame", ",--compress-debug-sections=zlib");
    expect_all_rules();
    build(".debug_frame", "");
    must_run("eu-elfcompress -q -t zlib-gnu $SCRATCH/rules");
    assert_contains(must_run("eu-readelf -S $SCRATCH/rules"), ".zdebug_frame");
    expect_all_rules();
}

TEST(a_helper_that_fails_costs_the_rules_and_says_so_and_nothing_is_guessed)
{
    build(".debug_frame", ",--compress-debug-sections=zlib");
    helper_stop();
    /* Opening the file takes two descriptors and keeps one. The helper's socket needs two more. */
    int first = dup(STDERR_FILENO), second = dup(STDERR_FILENO);
    close(first);
    close(second);
    struct rlimit before;
    require(getrlimit(RLIMIT_NOFILE, &before) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)second + 1, before.rlim_max}) == 0);
    struct unwind_table *table = load();
    require(setrlimit(RLIMIT_NOFILE, &before) == 0);
    require(table && unwind_table_trouble(table));
    struct rule rule = unwind_table_rule(table, CODE), dead_end = rule_dead_end();
    assert_memory_equal(&rule, &dead_end, sizeof rule);
    expect_all_rules();
}

TEST(a_section_that_cannot_be_inflated_costs_stacks_with_a_note_and_no_samples)
{
    needs_sampling();
    build_fixture("paths", "gcc", "many_paths.c",
                  "-g -gz -fno-asynchronous-unwind-tables -pthread");
    g_autoptr(ElfFile) file = elf_file_new(open(scratch("paths"), O_RDWR | O_CLOEXEC));
    Elf64_Shdr header;
    require(file && elf_file_section_named(file, ".debug_frame", &header));
    require(header.sh_flags & SHF_COMPRESSED);
    require(pwrite(file->fd, "junk", 4, (off_t)(header.sh_offset + sizeof(Elf64_Chdr))) == 4);
    elf_file_detach(file);
    struct json_object *report = report_of(PROFILE "-g --duration 0.3 -- $SCRATCH/paths");
    assert_contains(json_text(report),
                    "could not inflate a section while it read the unwind tables of paths");
    require(sum_of(report, "samples", "symbol=grind") > 0 && number_at(report, "/lost") == 0);
}
