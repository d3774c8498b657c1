#include "symbols/elf_file.h"

#include <unistd.h>

#include "tests/support/fixtures.h"

#define ID "00112233445566778899aabbccddeeff00112233"

static struct elf_file *open_elf(const char *name)
{
    return test_keep(elf_file_new(file_open_regular(scratch(name))), (GDestroyNotify)elf_file_free);
}

static void link_for(const char *target, const char *name)
{
    needs_program("clang");
    needs_program("ld.lld");
    scratch_file("f.c", "void f(void) {}");
    must_run("cd $SCRATCH; clang --target=%s -fuse-ld=lld -shared -nostdlib f.c -o %s "
             "-Wl,--build-id=0x" ID ",-rpath,/opt/lib",
             target, name);
}

static void expect_build_id(const struct elf_file *file)
{
    require(file);
    assert_string_equal(test_keep(build_id_hex(&file->build_id), g_free), ID);
}

TEST(both_word_sizes_and_both_byte_orders_are_read)
{
    static const struct {
        const char *target;
        unsigned machine;
    } kinds[] = {{"x86_64-linux-gnu", EM_X86_64},
                 {"i386-linux-gnu", EM_386},
                 {"powerpc64-linux-gnu", EM_PPC64},
                 {"powerpc-linux-gnu", EM_PPC}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        link_for(kinds[i].target, kinds[i].target);
        const struct elf_file *file = open_elf(kinds[i].target);
        expect_build_id(file);
        assert_int_equal(file->header.e_machine, kinds[i].machine);
        Elf64_Shdr text;
        uint64_t address;
        require(elf_file_section_named(file, ".text", &text));
        require(elf_file_address(file, text.sh_offset, &address) && address == text.sh_addr);
        g_autoptr(GPtrArray) paths = elf_file_dynamic_strings(file, DT_RUNPATH, 8);
        assert_int_equal(paths->len, 1);
        assert_string_equal(paths->pdata[0], "/opt/lib");
    }
}

TEST(a_file_without_its_section_headers_keeps_its_build_id)
{
    link_for("x86_64-linux-gnu", "cut");
    require(truncate(scratch("cut"), (off_t)open_elf("cut")->header.e_shoff + 1) == 0);
    expect_build_id(open_elf("cut"));
    assert_int_equal(open_elf("cut")->section_count, 0);
}
