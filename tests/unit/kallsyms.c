#include "symbols/kallsyms.h"
#include "tests/support/testing.h"

static const char *name_at(struct kallsyms *kallsyms, uint64_t address)
{
    struct symbol symbol;
    enum name_failure failure = kallsyms_find(kallsyms, address, &symbol);
    return failure ? failure == NAME_RESTRICTED ? "hidden" : "none"
                   : format("%s%s", symbol.name, symbol.module ?: "");
}

static struct kallsyms *load(const char *list)
{
    return test_keep(kallsyms_new(scratch_file("kallsyms", list)), (GDestroyNotify)kallsyms_free);
}

TEST(names_cover_their_code_and_no_more_in_any_order_of_asking)
{
    static const struct {
        uint64_t address;
        const char *name;
    } cases[] = {
        {0xffffffff81000010, "startup"},
        {0xffffffff810001ff, "schedule"},
        {0xffffffff81000200, "none"},
        {0xffffffff80000000, "none"},
        {0xffffffffc0001040, "ext4_read[ext4]"},
        {0xffffffffc0000010, "xfs_write[xfs]"},
        {0xffffffffc0900000, "none"},
        {0xffff800000001008, "low[below]"},
    };
    for (size_t first = 0; first < G_N_ELEMENTS(cases); first++) {
        struct kallsyms *kallsyms = load("0000000000000000 A fixed_percpu_data\n"
                                         "ffffffff81000000 T _stext\nffffffff81000000 T startup\n"
                                         "ffffffff810000f0 T __pfx_schedule\nffffffff81000100 T "
                                         "schedule\nffffffff81000100 T __sched_text_start\n"
                                         "ffffffff81000200 T _etext\nffffffff82000000 D jiffies\n"
                                         "ffffffffc0001000 t ext4_read\t[ext4]\nffffffffc0000000 t "
                                         "xfs_write\t[xfs]\nffff800000001000 t low\t[below]\n");
        for (size_t i = first; i < first + G_N_ELEMENTS(cases); i++)
            assert_string_equal(name_at(kallsyms, cases[i % G_N_ELEMENTS(cases)].address),
                                cases[i % G_N_ELEMENTS(cases)].name);
    }
}

TEST(zeroed_addresses_mean_restricted)
{
    assert_string_equal(name_at(load("0000000000000000 T _stext\n0000000000000000 T schedule\n"),
                                0xffffffff81000000),
                        "hidden");
}
