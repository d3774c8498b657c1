#include "engine/base/text.h"
#include "tests/support/testing.h"

static const char *clean(const char *foreign)
{
    return ((struct text *)test_keep(text_new(foreign), (GDestroyNotify)text_unref))->chars;
}

TEST(printable_text_is_unchanged_and_the_rest_is_spelled_out)
{
    assert_string_equal(clean("wörker 日本 <a>"), "wörker 日本 <a>");
    assert_string_equal(clean("a\033[2Jb\n\x7f"), "a\\x1b[2Jb\\x0a\\x7f");
    assert_string_equal(clean("\xc2\x9b cut \xe2\x82"), "\\xc2\\x9b cut \\xe2\\x82");
    assert_string_equal(clean("\xe2\x80\xa8"), "\\xe2\\x80\\xa8");
}

TEST(any_bytes_become_printable_and_cleaning_again_changes_nothing)
{
    for (int round = 0; round < 5000; round++) {
        char bytes[12] = {0};
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(random_below(2) ? 0x80 + random_below(0x70) : 1 + random_below(255));
        const char *text = clean(bytes);
        require(g_utf8_validate(text, -1, NULL));
        for (const char *at = text; *at; at = g_utf8_next_char(at))
            require(!g_unichar_iscntrl(g_utf8_get_char(at)));
        assert_string_equal(clean(text), text);
    }
}
