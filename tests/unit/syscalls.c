#include "engine/model/syscalls.h"

#include <elf.h>

#include "engine/capture/timing/syscall_table.h"
#include "tests/support/testing.h"

TEST(a_system_call_is_named_by_its_own_architecture)
{
    static const struct {
        unsigned machine;
        bool is_32_bit;
        int number;
        const char *name;
    } cases[] = {
        {EM_X86_64, false, 64, "semget"},     {EM_X86_64, true, 64, "getppid"},
        {EM_AARCH64, false, 64, "write"},     {EM_AARCH64, true, 4, "write"},
        {EM_X86_64, false, 452, "fchmodat2"}, {EM_AARCH64, false, 462, "mseal"},
        {EM_X86_64, false, -1, "syscall -1"}, {EM_X86_64, false, 9999, "syscall 9999"},
        {EM_NONE, false, 64, "syscall 64"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t value = syscall_value((uint64_t)cases[i].number, cases[i].is_32_bit);
        assert_string_equal(test_keep(syscall_name(cases[i].machine, value), g_free),
                            cases[i].name);
    }
}

static void check_number(const char *name, unsigned machine, bool is_32_bit, int number)
{
    if (number >= 0)
        assert_string_equal(
            test_keep(syscall_name(machine, syscall_value((uint64_t)number, is_32_bit)), g_free),
            name);
}

TEST(the_table_of_arguments_has_each_call_under_its_numbers)
{
    enum { NO = -1 };
#define ROW(name, x86_64, i386, arm64, ...) {#name, {x86_64, i386, arm64}},
    static const struct {
        const char *name;
        int numbers[3];
    } rows[] = {SYSCALL_TABLE(ROW)};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        check_number(rows[i].name, EM_X86_64, false, rows[i].numbers[0]);
        check_number(rows[i].name, EM_X86_64, true, rows[i].numbers[1]);
        check_number(rows[i].name, EM_AARCH64, false, rows[i].numbers[2]);
    }
}
