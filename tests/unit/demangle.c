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
