#include "symbols/lookup.h"
#include "symbols/symbol.h"

#include "tests/support/testing.h"

TEST(a_name_reaches_every_symbol_that_has_it)
{
    static const struct {
        const char *symbol, *name;
        bool matches;
    } cases[] = {
        {"parse", "parse", true},
        {"parse.constprop.0.isra.0", "parse", true},
        {"parse.llvm.123456", "parse", true},
        {"parse@@LIB_2.0", "parse", true},
        {"parse.part.0", "parse", false},
        {"parse.part.0", "parse.part.0", true},
        {"parse_all", "parse", false},
        {"_ZN4till3payEii", "_ZN4till3payEii", true},
        {"_ZN4till3payEii", "till::pay(int, int)", true},
        {"_ZN4till3payEii", "till::pay(int,int)", true},
        {"_ZN4till3payEii.isra.0", "till::pay", true},
        {"_ZN4till3payEii", "till::pay(double)", false},
        {"_ZN4till3payEii", "pay", false},
        {"_ZNK4Till3sumB5cxx11Ev", "Till::sum", true},
        {"_Z4mostIiET_S0_S0_", "most<int>", true},
        {"_Z4mostIiET_S0_S0_", "most", true},
        {"_Z4mostIiET_S0_S0_", "most<long>", false},
        {"_ZN4TillclEi", "Till::operator()", true},
        {"_ZN4till3pay17h0123456789abcdefE", "till::pay", true},
        {"main.(*Till).Pay", "main.(*Till).Pay", true},
        {"main.pay.func1.1", "main.pay.func1", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        check(lookup_matches(cases[i].symbol, cases[i].name, symbol_demangle) == cases[i].matches,
              "%s and %s", cases[i].symbol, cases[i].name);
}
