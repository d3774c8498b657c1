#include "symbols/sdt.h"
#include "engine/events/arguments.h"
#include "tests/support/testing.h"

static const char *parsed(const char *text, unsigned machine)
{
    static const char *const kinds[] = {"constant", "register", "memory", "variable"};
    struct sdt_operand operand;
    if (!sdt_parse_operand(text, machine, &operand))
        return "refused";
    return format("%c%u %s %s %ld", operand.is_signed ? 's' : 'u', operand.size,
                  kinds[operand.kind], operand.name, operand.number);
}

TEST(the_operands_of_x86_are_read)
{
    static const char *const forms[][2] = {
        {"8@%rbx", "u8 register bx 0"},
        {"-4@%r13d", "s4 register r13 0"},
        {"1@%sil", "u1 register si 0"},
        {"8@-144(%rbp)", "u8 memory bp -144"},
        {"2@(%r8)", "u2 memory r8 0"},
        {"-4@$-5", "s4 constant  -5"},
        {"-4@40+stats(%rip)", "s4 variable stats 40"},
        {"8@stats+8(%rip)", "u8 variable stats 8"},
        {"%rax", "u8 register ax 0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_string_equal(parsed(forms[i][0], EM_X86_64), forms[i][1]);
    static const char *const others[] = {"1@%ah",  "8f@%rax",   "8@%xmm0", "8@(%rax,%rbx,8)",
                                         "3@%rax", "8@%fs:16",  "8@",      "",
                                         "-@",     "8@%rax\n-", "8@%r16",  "8@$name"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_string_equal(parsed(others[i], EM_X86_64), "refused");
}

TEST(the_operands_of_arm64_are_read)
{
    assert_string_equal(parsed("-4@w19", EM_AARCH64), "s4 register x19 0");
    assert_string_equal(parsed("8@[sp, 104]", EM_AARCH64), "u8 memory sp 104");
    assert_string_equal(parsed("8@[x29, #-8]", EM_AARCH64), "u8 memory x29 -8");
    assert_string_equal(parsed("1@[x0]", EM_AARCH64), "u1 memory x0 0");
    assert_string_equal(parsed("-4@-1", EM_AARCH64), "s4 constant  -1");
    assert_string_equal(parsed("8@[x0, x1]", EM_AARCH64), "refused");
    assert_string_equal(parsed("8@x31", EM_AARCH64), "refused");
}

static const char *kernel_filter(const char *sort_keys, const char *filter)
{
    struct arguments arguments;
    const struct operands entry = operands_at_entry(CALLS_NATIVE);
    arguments_init(&arguments, &(struct event_specs){.sort_keys = sort_keys}, filter);
    arguments_admit(&arguments, &entry);
    return test_keep(arguments_filter(&arguments) ?: g_strdup("none"), g_free);
}

TEST(a_filter_compares_the_string_only_where_it_gives_text)
{
    assert_string_equal(kernel_filter(NULL, "arg1 != 0 && arg1==\"arg2 ~ ret\" || arg3:int<0"),
                        "arg1 != 0 && arg1_match==\"arg2 ~ ret\" || arg3<0");
    assert_string_equal(kernel_filter("+arg2", "arg2 ~ 'a*' && my_arg1 == \"open"),
                        "arg2_text ~ 'a*' && my_arg1 == \"open");
    assert_string_equal(kernel_filter(NULL, "ret < 0"), "none");
}

TEST(sites_of_different_sizes_share_one_type)
{
    const struct operands sites[] = {
        {{{.fetch = "\\0", .size = 4, .is_signed = true, .is_constant = true},
          {.fetch = "%ax", .size = 4},
          {.fetch = "%cx", .size = 8}}},
        {{{.fetch = "%di", .size = 8}, {.fetch = "%bx", .size = 8}}}};
    struct arguments arguments;
    arguments_init(&arguments, &(struct event_specs){0}, NULL);
    arguments_admit(&arguments, &sites[0]);
    arguments_admit(&arguments, &sites[1]);
    g_autoptr(GString) text = g_string_new(NULL);
    arguments_define(&arguments, &sites[0], text);
    arguments_define(&arguments, &sites[1], text);
    assert_string_equal(text->str, " arg1=\\0:u64 arg2=%ax:b32@0/64 arg1=%di:u64 arg2=%bx:u64");
}
