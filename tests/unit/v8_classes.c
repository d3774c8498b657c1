#include "engine/runtimes/v8/classes.h"
#include "tests/support/testing.h"

/* The class that is found for the method `it` of a source. */
static const char *class_in(const char *source)
{
    glong length;
    g_autofree uint16_t *units = g_utf8_to_utf16(source, -1, NULL, &length, NULL);
    struct v8_classes classes;
    v8_classes_init(&classes, units, (int32_t)length);
    glong position = g_utf8_pointer_to_offset(source, strstr(source, "it(")) + 2;
    const char *name = format("%s", v8_classes_find(&classes, (int32_t)position) ?: "none");
    v8_classes_destroy(&classes);
    return name;
}

TEST(a_method_gets_its_own_class_or_none)
{
    static const char *const cases[][2] = {
        {"class A { it() {} }", "A"},
        {"#!/bin/node '\nclass Größe extends mix({}, B) { static async *it() {} }", "Größe"},
        {"class A { a() { class B { b() {} } } it() {} }", "A"},
        {"class A { a() { class B { it() {} } } }", "B"},
        {"class A { a() { return '}' + \"\\\"}\" + `}${`}${{}}`}`; } /* } */ // }\n it() {} }",
         "A"},
        {"class A { a() { if (b) /[/}]/.test(c++ / 2); return /}/; } it() {} }", "A"},
        {"class A { a() { return b.in / (c) / d[0] / 2; } it() {} }", "A"},
        {"class A { a() { return { it() {} }; } }", "none"},
        {"class A { a = class { it() {} } }", "none"},
        {"class A {} b = { it() {} }", "none"},
        {"a = class extends B { it() {} }", "none"},
        {"class A extends class { it() {} } {}", "none"},
        {"a.class\nb = { it() {} }", "none"},
        {"// class A\nb = { it() {} }", "none"},
        {"class A { it() {} } }", "none"},
        {"class A { it() {} } '", "none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *found = class_in(cases[i][0]);
        check(g_str_equal(found, cases[i][1]), "%s in %s", found, cases[i][0]);
    }
}

TEST(any_run_of_tokens_is_scanned_within_its_bounds)
{
    static const char *const tokens[] = {"class A", "class ", "{", "}", "(",  ")", "[", "]",  "`",
                                         "${",      "/",      "*", "'", "\\", ".", "+", "\r", "\n"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) source = g_string_new("it(); ");
        for (int left = round % 12; left > 0; left--)
            g_string_append(source, tokens[g_rand_int_range(random, 0, G_N_ELEMENTS(tokens))]);
        assert_string_equal(class_in(source->str), "none");
    }
    g_autofree char *deep = g_strnfill(1000, '[');
    assert_string_equal(class_in(format("class A { it() {} } %s", deep)), "none");
}
