/* How code is spelt: mangled or not, in which syntax, and by its source file. */
#include "tests/support/fixtures.h"

/* Makes $SCRATCH/data, of a program whose hot function has a C++ name. */
static void record_mangled(void)
{
    needs_sampling();
    build_fixture("app", "gcc", "spin.c",
                  "-g -Dhidden_hot=_ZN4shop5grindEi -Dinlined_square=_ZN4shop6squareEi");
    must_run(PROFILE "--record $SCRATCH/data -- $SCRATCH/app 60");
}

#define READ "$VIEWER -i $SCRATCH/data "

TEST(names_stay_mangled_on_request)
{
    record_mangled();
    expect_hot(report_of(READ "--format json --no-demangle"), "symbol=_ZN4shop5grindEi");
    expect_hot(report_of(READ "--format json --no-demangle --demangle"), "symbol=shop::grind(int)");
    const char *inlined = must_run(READ "--format csv --inline --no-demangle");
    assert_contains(inlined, "_ZN4shop6squareEi");
    assert_lacks(inlined, "shop::");
    must_run(READ "--no-demangle -o $SCRATCH/saved.pb.gz");
    expect_hot(report_of("$VIEWER -i $SCRATCH/saved.pb.gz --format json --no-demangle"),
               "symbol=_ZN4shop5grindEi");
}

TEST(rows_can_be_source_files)
{
    record_mangled();
    expect_hot(report_of(READ "--format json -s srcfile"), "srcfile=spin.c");
    assert_contains(must_run(READ "--format csv -s srcfile"), "srcfile");
    must_run("strip -g $SCRATCH/app");
    expect_hot(report_of(READ "--format json -s srcfile"), "srcfile=app");
}

TEST(x86_code_is_written_in_either_syntax)
{
#ifndef __x86_64__
    test_skip("only x86 has two");
#endif
    record_mangled();
    const char *att = must_run(READ "--annotate 'shop::grind(int)' -M att");
    const char *intel = must_run(READ "--annotate 'shop::grind(int)' --disassembler-style=intel");
    require(g_regex_match_simple("%[er]ax", att, 0, 0));
    require(g_regex_match_simple(" [er]ax", intel, 0, 0));
    require(!g_regex_match_simple("%[er]ax", intel, 0, 0));
    assert_contains(run(READ "-M arm").err, "att or intel");
}
