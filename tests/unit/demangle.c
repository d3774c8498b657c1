#include "symbols/helper.h"
#include "symbols/symbol.h"
#include "tests/support/testing.h"

static const char *plain(const char *name)
{
    return test_keep(symbol_demangle(name), g_free);
}

TEST(cxx_and_both_rust_schemes_are_decoded)
{
    assert_string_equal(plain("_ZN4shop4Cart3addEi"), "shop::Cart::add(int)");
    assert_string_equal(plain("_ZN4shop4Cart3addEi@plt"), "shop::Cart::add(int)@plt");
    assert_string_equal(plain("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
    assert_string_equal(plain("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
}

TEST(other_names_stay_as_they_are)
{
    static const char *const names[] = {"main", "i",       "f",
                                        "_Z",   "_ZN3bad", "runtime.(*mheap).alloc"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_string_equal(plain(names[i]), names[i]);
}

/* Each type is a pair of the one before. */
static const char *doubling_types(const char *first)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *types = first;
    for (int i = 1; i < 36; i++)
        types = format("S0_I%sS%c_E", types, digits[i]);
    return types;
}

TEST(a_name_that_expands_without_end_stays_mangled)
{
    const char *name = format("_Z1fI1pIiiE%sEvv", doubling_types("S1_"));
    assert_string_equal(plain(name), name);
    assert_string_equal(plain("_Z1fI1pIiiES0_IS1_S1_EEvv"),
                        "void f<p<int, int>, p<p<int, int>, p<int, int> > >()");
}

TEST(a_name_that_is_searched_without_end_stays_mangled)
{
#ifdef __SANITIZE_THREAD__
    test_skip("ThreadSanitizer holds signals back while a library runs");
#endif
    const char *name = format("_Z1fI1pIiiEEvDp%s", doubling_types("S1_"));
    assert_string_equal(plain(name), name);
    assert_string_equal(plain("_ZN4shop4Cart3addEi"), "shop::Cart::add(int)");
}

TEST(a_call_that_outruns_its_time_is_ended)
{
#ifdef __SANITIZE_THREAD__
    test_skip("ThreadSanitizer holds signals back while a library runs");
#endif
    g_autoptr(GByteArray) names = g_byte_array_new();
    const char *endless = format("_Z1fI1pIiiEEvDp%s", doubling_types("S1_"));
    for (int i = 0; i < 10000; i++)
        message_add_string(names, endless);
    const char *trouble = NULL;
    struct helper_call call = {.request = HELPER_DEMANGLE, .arguments = names, .seconds = 1};
    assert_null(helper_call(&call, &trouble));
    assert_string_equal(trouble, "took too long");
    assert_string_equal(plain("_Z1fv"), "f()");
}
