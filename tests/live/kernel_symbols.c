/* What the running kernel answers about single symbols, against its whole list. */
#include "engine/capture/kernel_symbols.h"

#include "engine/capture/timing/hook_frames.h"
#include "symbols/kallsyms.h"
#include "tests/support/process.h"

static struct kernel_symbols *open_symbols(void)
{
    needs_timing();
    struct kernel_symbols *symbols = kernel_symbols_open();
    require(symbols);
    return test_keep(symbols, (GDestroyNotify)kernel_symbols_close);
}

TEST(every_function_has_the_start_and_the_name_that_the_list_gives_it)
{
    enum { STEP = 61 /* bytes */ };
    struct kernel_symbols *symbols = open_symbols();
    struct kallsyms *list =
        test_keep(kallsyms_new("/proc/kallsyms"), (GDestroyNotify)kallsyms_free);
    uint64_t end = kernel_symbols_address_of(symbols, "_etext");
    size_t answered = 0, in_list = 0, aliases = 0;
    for (uint64_t address = kernel_symbols_address_of(symbols, "_stext"); address < end;
         address += STEP) {
        struct symbol asked, listed;
        bool is_listed = kallsyms_find(list, address, &listed) == NAME_FOUND;
        in_list += is_listed;
        if (!is_listed || !kernel_symbols_find(symbols, address, &asked))
            continue;
        answered++;
        assert_int_equal(asked.start, listed.start);
        bool is_same = g_str_equal(asked.name, listed.name);
        aliases += !is_same;
        check(is_same || (kernel_symbols_address_of(symbols, asked.name) == listed.start &&
                          !strstr(asked.name, "ia32")),
              "%s for %s", asked.name, listed.name);
        assert_null(asked.module);
    }
    check(answered > in_list / 2, "%zu of %zu were answered", answered, in_list);
    check(aliases < answered / 100, "%zu of %zu have another name", aliases, answered);
}

TEST(what_is_no_code_has_no_name)
{
    struct kernel_symbols *symbols = open_symbols();
    struct symbol symbol;
    require(!kernel_symbols_find(symbols, 0, &symbol));
    require(kernel_symbols_find(symbols, 0x400000, &symbol) && !symbol.name);
    uint64_t end = kernel_symbols_address_of(symbols, "_etext");
    require(!kernel_symbols_find(symbols, end, &symbol) || !symbol.name);
    assert_int_equal(kernel_symbols_address_of(symbols, "no such symbol"), 0);
}

TEST(the_scheduler_is_where_the_list_has_it)
{
    struct hook_code asked = hook_code_ask(open_symbols());
    struct hook_code listed = hook_code_read("/proc/kallsyms");
    require(asked.scheduler.start < asked.scheduler.end);
    assert_memory_equal(&asked, &listed, sizeof asked);
}
