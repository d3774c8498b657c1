#include "tui/table/shorten.h"
#include "tests/support/testing.h"

TEST(the_functions_own_name_stays)
{
    static const struct {
        const char *name;
        int width;
        const char *shorter;
    } cases[] = {
        {"shop::Cart::add(int)", 20, "shop::Cart::add(int)"},
        {"shop::Cart::add(std::string const&) const", 30, "shop::Cart::add(…) const"},
        {"void std::vector<std::pair<int, int>>::grow<int>(int&&)", 50,
         "void std::vector<std::pair<…>>::grow<int>(…)"},
        {"void std::vector<std::pair<int, int>>::grow<int>(int&&)", 24, "…vector<…>::grow<…>(…)"},
        {"shop::Cart::add(int) [clone .isra.0]", 12, "…add(…) [clone .isra.0]"},
        {"llvm::raw_ostream::operator<<(llvm::StringRef)", 16, "…operator<<(…)"},
        {"a::Less<b::Key>::operator()(b::Key const&) const", 5, "…operator()(…) const"},
        {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 12, "<…>::drop"},
        {"tokio::runtime::task::poll::{{closure}}", 10, "…poll::{{closure}}"},
        {"github.com/shop/store/cart.(*Cart).Add", 20, "…cart.(*Cart).Add"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(test_keep(shorten_symbol(cases[i].name, cases[i].width), g_free),
                            cases[i].shorter);
}

TEST(a_scripts_function_keeps_its_name_and_loses_its_folders)
{
    static const char name[] = "JS:*handle /srv/shop/server.js:6:42";
    assert_string_equal(test_keep(shorten_symbol(name, 27), g_free), "JS:*handle server.js:6:42");
    assert_string_equal(test_keep(shorten_symbol(name, 40), g_free), name);
}

TEST(a_runtimes_function_loses_its_outer_scopes)
{
    static const struct {
        const char *name;
        int width;
        const char *shorter;
    } cases[] = {
        {"com.shop.Basket.total", 21, "com.shop.Basket.total"},
        {"com.shop.Basket.total", 17, "…Basket.total"},
        {"com.shop.Basket.<init>", 3, "…Basket.<init>"},
        {"Basket.total.<locals>.<genexpr>", 28, "…total.<locals>.<genexpr>"},
        {"Shop\\Cart\\Basket::total", 14, "…Basket::total"},
        {"[waiting for the GIL]", 8, "[waiting for the GIL]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(
            test_keep(shorten_function(cases[i].name, CODE_RUNTIME, cases[i].width), g_free),
            cases[i].shorter);
}

TEST(a_file_keeps_its_line)
{
    static const struct {
        const char *name;
        int width;
        const char *shorter;
    } cases[] = {
        {"customer_orders.py:120", 22, "customer_orders.py:120"},
        {"customer_orders.py:120", 16, "customer_or…:120"},
        {"日本語.py:7", 8, "日本…:7"},
        {"<frozen codecs>:309", 14, "<frozen c…:309"},
        {"<frozen codecs>", 14, "<frozen codecs>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(test_keep(shorten_file(cases[i].name, cases[i].width), g_free),
                            cases[i].shorter);
}
