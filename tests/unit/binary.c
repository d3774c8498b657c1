#include <inttypes.h>
#include <unistd.h>

#include "symbols/disassemble.h"
#include "tests/support/binaries.h"
#include "tests/support/fixtures.h"

static uint64_t *random_addresses(const struct binary *binary, size_t count)
{
    Elf64_Shdr text;
    require(elf_file_section_named(binary_file(binary), ".text", &text));
    uint64_t *addresses = test_keep(g_new(uint64_t, count), g_free);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = text.sh_addr + random_word() % text.sh_size;
        g_string_append_printf(list, "0x%" PRIx64 "\n", addresses[i]);
    }
    scratch_file("addresses", list->str);
    return addresses;
}

static const char *string_at(struct json_object *object, const char *pointer)
{
    return json_object_get_string(member_at(object, pointer));
}

/* Returns whether there were lines to compare. */
static bool compare_lines(struct binary *binary, uint64_t address, struct json_object *frames)
{
    struct source_place places[MAX_INLINE_DEPTH];
    size_t count = find_lines(binary, address, places);
    if (!number_at(frames, "/0/Line"))
        return false;
    check(count == json_object_array_length(frames), "%zu frames at %" PRIx64 ", not %s", count,
          address, json_text(frames));
    for (size_t i = 0; i < count; i++) {
        struct json_object *frame = json_object_array_get_idx(frames, i);
        g_autofree char *name = g_path_get_basename(places[i].file);
        check(places[i].line == number_at(frame, "/Line") &&
                  g_str_has_suffix(string_at(frame, "/FileName"), name) &&
                  (!places[i].function ||
                   strstr(test_keep(symbol_demangle(string_at(frame, "/FunctionName")), g_free),
                          places[i].function)),
              "%s %s:%d at %" PRIx64 ", not %s", places[i].function, name, places[i].line, address,
              json_text(frame));
    }
    return true;
}

/*
 * Which of a function's names is best is a matter of taste, so eu-addr2line's offset is compared.
 */
static size_t compare_function(struct binary *binary, uint64_t address, const char *theirs)
{
    struct symbol symbol;
    bool named = find_symbol(binary, address, &symbol) == NAME_FOUND;
    if (g_str_has_prefix(theirs, "()") || g_str_has_prefix(theirs, "(.") ||
        g_str_has_prefix(theirs, "??")) {
        check(!named, "%s at %" PRIx64 ", where there is %s", symbol.name, address, theirs);
        return 0;
    }
    const char *plus = strstr(theirs, "+0x");
    uint64_t start = address - (plus ? strtoull(plus + 1, NULL, 16) : 0);
    if (named)
        check(symbol.start == start, "%s at %" PRIx64 ", not %s", symbol.name, address, theirs);
    else /* a label without a size, beyond what viewer lets it cover */
        check(find_symbol(binary, start, &symbol) != NAME_FOUND ||
                  address >= symbol.start + symbol.size,
              "no name at %" PRIx64 ", but %s", address, theirs);
    return named;
}

static void compare_with_other_tools(const char *find, size_t least_names, size_t least_lines)
{
    enum { ADDRESSES = 2000 };
    needs_program("llvm-symbolizer");
    needs_program("eu-addr2line");
    const char *path = g_strchomp(run("readlink -f $(%s)", find).out);
    if (!*path)
        test_skip(format("nothing is found by: %s", find));
    struct binary *binary = open_binary(path);
    const uint64_t *addresses = random_addresses(binary, ADDRESSES);
    struct child *slow = start("eu-addr2line -S -e %s <$SCRATCH/addresses | sed -n '1~2p'", path);
    char **frames = test_keep(
        g_strsplit(
            must_run("llvm-symbolizer --no-demangle --output-style=JSON -e %s <$SCRATCH/addresses",
                     path),
            "\n", -1),
        (GDestroyNotify)g_strfreev);
    char **functions =
        test_keep(g_strsplit(succeeded(finish(slow)), "\n", -1), (GDestroyNotify)g_strfreev);
    require(g_strv_length(frames) > ADDRESSES && g_strv_length(functions) > ADDRESSES);
    size_t names = 0, lines = 0;
    for (size_t i = 0; i < ADDRESSES; i++) {
        names += compare_function(binary, addresses[i], functions[i]);
        lines += compare_lines(binary, addresses[i], member_at(parse_report(frames[i]), "/Symbol"));
    }
    check(names >= least_names && lines >= least_lines, "only %zu names and %zu lines", names,
          lines);
}

TEST(libc_agrees_with_other_tools)
{
    compare_with_other_tools("gcc -print-file-name=libc.so.6", 1800, 1800);
}

TEST(libllvm_agrees_with_other_tools)
{
    compare_with_other_tools("ldd $(which llvm-symbolizer) | grep -o '/.*libLLVM[^ ]*'", 500, 0);
}

TEST(node_agrees_with_other_tools)
{
    compare_with_other_tools("ldd $(which node) | grep -o '/.*libnode[^ ]*' || which node", 500, 0);
}

/* Every call of the program that leads to a stub, by name. */
static const char *stubs_called(const char *path)
{
    struct binary *binary = open_binary(path);
    Elf64_Shdr text;
    g_autoptr(GBytes) bytes = elf_file_contents(
        binary_file(binary), elf_file_section_named(binary_file(binary), ".text", &text));
    g_autoptr(GArray) code =
        disassemble(binary_file(binary)->header.e_machine, g_bytes_get_data(bytes, NULL),
                    text.sh_size, text.sh_addr, &(const char *){NULL});
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < code->len; i++) {
        const struct decoded_instruction *call =
            &g_array_index(code, struct decoded_instruction, i);
        struct symbol symbol;
        if (call->target && find_symbol(binary, call->target + 4, &symbol) == NAME_FOUND &&
            strstr(symbol.name, "plt"))
            g_string_append_printf(names, "%s ", symbol.name);
    }
    return format("%s", names->str);
}

TEST(stubs_are_named_after_what_they_call)
{
    static const char *const ways[] = {
        "gcc",
        "gcc -Wl,-z,now -fcf-protection -Wl,-z,ibtplt",
        "gcc -fuse-ld=gold",
        "gcc -fuse-ld=mold",
        "clang -fuse-ld=lld",
        "gcc -m32",
        "clang --target=aarch64-linux-gnu -fuse-ld=lld",
        "clang --target=aarch64-linux-gnu -fuse-ld=lld -mbranch-protection=bti -Wl,-z,force-bti"};
    needs_program("ld.mold");
    needs_program("ld.lld");
    if (OWN_MACHINE != EM_X86_64)
        test_skip("needs the x86-64 toolchain");
    scratch_file("calls.c", "void one(void), two(void), three(void); int calls(void) { two(); "
                            "one(); three(); return 0; }");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        must_run("cd $SCRATCH; %s -shared -fPIC -nostdlib -s calls.c -o calls%zu", ways[i], i);
        assert_string_equal(stubs_called(scratch(format("calls%zu", i))),
                            "two@plt one@plt three@plt ");
    }
}

TEST(instructions_that_capstone_does_not_know_leave_the_next_in_step)
{
    /* vpcmpeqb (%rdi), %ymm16, %k0; kmovd %k0, %eax; vpternlogd $0xfe, 32(%rdi), %ymm17, %ymm18;
     * ret */
    static const uint8_t code[] = {0x62, 0xf3, 0x7d, 0x20, 0x3f, 0x07, 0x00, 0xc5, 0xfb, 0x93,
                                   0xc0, 0x62, 0xe3, 0x75, 0x20, 0x25, 0x57, 0x01, 0xfe, 0xc3};
    g_autoptr(GArray) decoded = disassemble(EM_X86_64, code, sizeof code, 0, &(const char *){NULL});
    assert_int_equal(decoded->len, 4);
    assert_contains(g_array_index(decoded, struct decoded_instruction, 3).text, "ret");
}

TEST(a_file_truncated_while_in_use_gives_no_names_and_no_signal)
{
    build_fixture("victim", "gcc", "spin.c", "-g");
    struct binary *binary = open_binary(scratch("victim"));
    uint64_t entry = binary_file(binary)->header.e_entry;
    require(truncate(scratch("victim"), 100) == 0);
    struct symbol symbol;
    struct source_place places[MAX_INLINE_DEPTH];
    assert_int_equal(find_symbol(binary, entry, &symbol), NAME_CORRUPT);
    assert_int_equal(find_lines(binary, entry, places), 0);
}

TEST(a_fifo_garbage_and_absurd_tables_are_refused)
{
    enum name_failure failure;
    must_run("mkfifo $SCRATCH/fifo");
    assert_null(try_open_binary(scratch("fifo"), &failure));
    assert_null(try_open_binary(scratch_file("garbage", "\177ELF and no more"), &failure));
    assert_int_equal(failure, NAME_CORRUPT);

    build_fixture("huge", "gcc", "spin.c", "");
    const struct elf_file *sound = binary_file(open_binary(scratch("huge")));
    Elf64_Shdr header;
    size_t index = elf_file_section_typed(sound, SHT_SYMTAB, &header);
    must_run("cd $SCRATCH; printf '\\0\\0\\0\\0\\014' | dd of=huge bs=1 conv=notrunc seek=%zu; "
             "truncate -s 100G huge",
             sound->header.e_shoff + index * sizeof header + offsetof(Elf64_Shdr, sh_size));
    struct symbol symbol;
    assert_int_equal(find_symbol(open_binary(scratch("huge")), sound->header.e_entry, &symbol),
                     NAME_STRIPPED);
}
