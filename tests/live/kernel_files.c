/* -k and --kallsyms, with a small ELF file for a kernel and a recording that is made up. */
#include <inttypes.h>
#include <linux/perf_event.h>

#include "symbols/kallsyms.h"
#include "tests/support/fixtures.h"

#define LINKED_AT UINT64_C(0xffffffff81000000)
#define SHIFT UINT64_C(0x1e00000)
#define IN_MODULE UINT64_C(0xffffffffc0001000)
#define KERNEL_ID "6b65726e656c6b65726e656c6b65726e656c3031"
#define READ "cd $SCRATCH && $VIEWER -i data "

static void build_kernel(const char *name, const char *build_id)
{
    build_fixture(
        name, "gcc", "kernel.c",
        format("-g -nostdlib -static -fno-asynchronous-unwind-tables -fcf-protection=none "
               "-Wl,-e,kernel_hot,-N,--no-warn-rwx-segments,--build-id=0x%s,-Ttext=0x%" PRIx64
               ",--defsym=_text=0x%" PRIx64,
               build_id, LINKED_AT, LINKED_AT));
}

static uint64_t linked_address(const char *function)
{
    return g_ascii_strtoull(must_run("nm $SCRATCH/vmlinux | grep ' %s$'", function), NULL, 16);
}

static void add_record(GByteArray *file, uint32_t type, uint16_t misc, const void *body,
                       size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, body, (guint)size);
}

/* Makes $SCRATCH/vmlinux, and $SCRATCH/data as perf writes to a pipe, of a boot that moved it. */
static void record_kernel(void)
{
    enum { HEADER_ATTR = 64 };
    build_kernel("vmlinux", KERNEL_ID);
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)"PERFILE2\x10\0\0\0\0\0\0", 16);
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .sample_period = 1000000,
                                         .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID};
    add_record(file, HEADER_ATTR, 0, &attr, sizeof attr);
    const struct {
        int32_t pid, tid;
        uint64_t start, length, offset;
        uint32_t id_size;
        char id[24], flags[4], path[24];
    } map = {.pid = -1,
             .start = LINKED_AT + SHIFT,
             .length = 4096,
             .offset = LINKED_AT + SHIFT,
             .id_size = 20,
             .id = "kernelkernelkernel01",
             .path = "[kernel.kallsyms]_text"};
    add_record(file, PERF_RECORD_MMAP2, PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_MMAP_BUILD_ID,
               &map, sizeof map);
    const uint64_t hot = linked_address("kernel_hot") + SHIFT;
    const uint64_t other = linked_address("kernel_other") + SHIFT;
    const uint64_t addresses[] = {hot, hot, hot, other, other, IN_MODULE};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        const uint64_t sample[] = {addresses[i], UINT64_C(0x700000007)};
        add_record(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sample, sizeof sample);
    }
    require(g_file_set_contents(scratch("data"), (const char *)file->data, file->len, NULL));
}

static void write_kallsyms(uint64_t shift)
{
    scratch_file("kallsyms",
                 format("%" PRIx64 " T _text\n%" PRIx64 " T hot\n%" PRIx64 " T other\n%" PRIx64
                        " T _etext\n%" PRIx64 " t in_module\t[brd]\n",
                        LINKED_AT + shift, linked_address("kernel_hot") + shift,
                        linked_address("kernel_other") + shift, LINKED_AT + shift + 4096,
                        IN_MODULE));
}

static const char *line_with(const char *words)
{
    return g_strchomp(must_run("grep -n '%s' tests/fixtures/kernel.c | cut -d: -f1", words));
}

static void expect_samples(struct json_object *report, double count, const char *where)
{
    check(sum_of(report, "samples", where) == count, "not %g samples of %s in %s", count, where,
          json_text(report));
}

static void expect_error(const char *command, const char *words)
{
    struct outcome outcome = run("%s", command);
    require(outcome.status != 0);
    assert_contains(outcome.err, words);
    assert_string_equal(outcome.out, "");
}

TEST(a_vmlinux_gives_names_and_lines_wherever_the_kernel_lay)
{
    record_kernel();
    write_kallsyms(SHIFT);
    struct json_object *report =
        report_of(READ "-k vmlinux --kallsyms kallsyms -s dso,sym,srcline --format json");
    expect_samples(report, 3,
                   format("symbol=kernel_inlined;srcline=kernel.c:%s", line_with("inlined line")));
    expect_samples(report, 2,
                   format("symbol=kernel_other;srcline=kernel.c:%s", line_with("other line")));
    expect_samples(report, 1, "symbol=in_module;srcline=in_module");
    expect_samples(report_of(READ "--vmlinux vmlinux --format json"), 3, "symbol=kernel_hot");
    must_run(READ "-k vmlinux -o saved.pb.gz && rm vmlinux");
    expect_samples(report_of("$VIEWER -i $SCRATCH/saved.pb.gz -s srcfile --format json"), 5,
                   "srcfile=kernel.c");
}

TEST(a_kernel_function_is_annotated_from_its_vmlinux)
{
    record_kernel();
    const char *text = must_run(READ "-k vmlinux --annotate kernel_other");
    assert_contains(text, "return value ^ 0x55;");
    assert_contains(text, "ret");
    assert_contains(text, "100.0");
    write_kallsyms(SHIFT);
    assert_contains(must_run(READ "--kallsyms kallsyms --annotate other"), "vmlinux with -k");
}

TEST(a_vmlinux_is_found_by_its_build_id_and_only_for_lines)
{
    needs_program("strace");
    record_kernel();
    write_kallsyms(SHIFT);
    must_run("cd $SCRATCH && install -D vmlinux cache/" KERNEL_ID "/debuginfo");
    const char *command = "cd $SCRATCH && DEBUGINFOD_CACHE_PATH=$SCRATCH/cache "
                          "ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=%file "
                          "$VIEWER -i data --kallsyms kallsyms --format json";
    expect_samples(report_of("%s -s sym,srcfile", command), 2, "symbol=other;srcfile=kernel.c");
    assert_contains(read_file(scratch("calls")), "/usr/lib/debug/boot");
    expect_samples(report_of("%s", command), 2, "symbol=other");
    assert_lacks(read_file(scratch("calls")), "/usr/lib/debug");
    static const char *const with_stacks[] = {"folded", "pprof -o saved.pb.gz"};
    for (size_t i = 0; i < G_N_ELEMENTS(with_stacks); i++) {
        must_run("%s --format %s", command, with_stacks[i]);
        assert_lacks(read_file(scratch("calls")), "/usr/lib/debug");
    }
}

TEST(a_list_of_another_boot_is_moved_and_names_no_module)
{
    record_kernel();
    write_kallsyms(0);
    struct json_object *report = report_of(READ "--kallsyms kallsyms --format json");
    expect_samples(report, 2, "symbol=other");
    expect_samples(report, 0, "symbol=in_module");
}

TEST(files_that_do_not_fit_the_kernel_are_refused)
{
    record_kernel();
    build_kernel("another", NAPS_BUILD_ID);
    must_run("cd $SCRATCH && strip -o stripped vmlinux && strip -g -o lineless vmlinux && "
             "gzip <vmlinux >vmlinuz && echo 'a;b 1' >folded && "
             "echo '0000000000000000 T _text' >hidden");
    static const char *const cases[][2] = {
        {"-k another", "not the recorded kernel, whose build-id is " KERNEL_ID},
        {"-k stripped", "stripped is stripped"},
        {"-k vmlinuz", "compressed"},
        {"-k absent", "cannot read absent: No such file"},
        {"-k .", "not a regular file"},
        {"--kallsyms absent", "cannot read absent"},
        {"--kallsyms hidden", "lists no kernel function"},
        {"-k vmlinux -o vmlinux", "are one file"},
        {"-k vmlinux -i folded", "has its names already"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_error(format(READ "%s", cases[i][0]), cases[i][1]);
    assert_contains(must_run(READ "-k lineless -s srcline --format json"), "no debug information");
}

TEST(a_live_run_takes_the_files_of_the_running_kernel)
{
    needs_root();
    struct build_id running = kallsyms_running_build_id();
    if (!running.size || !kallsyms_address_of("/proc/kallsyms", "_text"))
        test_skip("the kernel hides its build-id or its addresses");
    build_kernel("another", KERNEL_ID);
    expect_error("$VIEWER -k $SCRATCH/another --stdio -- true", "not the running kernel");
    build_kernel("vmlinux", test_keep(build_id_hex(&running), g_free));
    must_run("sed -E 's/ ([tT]) ([a-z])/ \\1 my_\\2/' /proc/kallsyms "
             ">$SCRATCH/kallsyms");
    struct json_object *report =
        report_of("$VIEWER -k $SCRATCH/vmlinux --kallsyms $SCRATCH/kallsyms --format json -F 4000 "
                  "-- dd if=/dev/zero of=/dev/null bs=1 count=300000 status=none");
    require(sum_of(report, "samples", "symbol=my_*") > 0);
}
