#include "engine/model/kinds.h"
#include "tests/support/testing.h"

#define FIELD(declaration, offset, size)                                                           \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"

TEST(odd_and_broken_fields_do_not_cost_the_others)
{
    static const char *const lines[] = {
        "name: odd\nID: 1\nformat:\n",
        FIELD("int common_pid", 4, 4),
        FIELD("char comm[TASK_COMM_LEN]", 8, 16),
        FIELD("u8 peer[sizeof(struct sockaddr)]", 24, 16),
        FIELD("int broken(", 40, 4),
        FIELD("__data_loc char[] path", 44, 4),
        FIELD("void __attribute__((btf_type_tag(\"user\"))) * buffer", 48, 8),
        FIELD("u32 pair[2]", 56, 8),
        "\nprint fmt: \"%d\", 1 / 0\n",
        NULL};
    struct kinds kinds;
    kinds_init(&kinds);
    kinds_add(&kinds, "some:odd", &(struct perf_event_attr){0},
              test_keep(g_strjoinv("", (char **)lines), g_free));
    assert_int_equal(kinds.fields->len, 6);
    require(kinds_field(&kinds, "comm")->is_text &&
            kinds_field(&kinds, "path")->places->is_dynamic);
    require(kinds_field(&kinds, "buffer")->is_address);
    assert_int_equal(kinds_field(&kinds, "pair[1]")->places->offset, 60);
    kinds_destroy(&kinds);
}
