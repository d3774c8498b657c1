/* Samples whose address is from a moment before their stack, as with PEBS. */
#include "tests/support/stage.h"
#include "tests/support/testing.h"

static volatile int touched;

/* Neighbours, so that only their bounds tell them apart. */
#define FUNCTION(name, number)                                                                     \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        touched += (number);                                                                       \
    }
FUNCTION(skid_root, 1)
FUNCTION(skid_parent, 2)
FUNCTION(skid_leaf, 3)
FUNCTION(skid_returned, 4)

static uint64_t inside(void (*function)(void))
{
    return (uintptr_t)function + 2;
}

/* The tree of one sample at `ip`, whose stack is root, parent, leaf; as names joined by ";". */
static const char *path_with(uint64_t ip)
{
    const uint64_t chain[] = {inside(skid_leaf), inside(skid_parent), inside(skid_root)};
    struct replay *replay = replay_new("");
    replay_task(replay, RECORD_FOUND, 1, 1, "app");
    replay_map_self(replay, 1, "app");
    struct sample_record *sample = replay_record(
        replay, sizeof *sample + sizeof(struct sampled_stack) + sizeof chain, RECORD_SAMPLE, 1, 1);
    *sample = (struct sample_record){sample->head, ip, MILLISECOND, .has_stack = true};
    struct sampled_stack *stack = (void *)(sample + 1);
    stack->user_depth = G_N_ELEMENTS(chain);
    memcpy(stack->words, chain, sizeof chain);
    replay_commit(replay);
    replay_until(replay, SECOND);

    struct stage *stage = stage_new(replay, "-g --no-inline", 100, 24, "C.UTF-8");
    stage_type(stage, "9E");
    g_autoptr(GRegex) names = g_regex_new("skid_\\w+|\\[unknown\\]", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_auto(GStrv) lines = g_strsplit(stage_text(stage), "\n", -1);
    const char *path = "";
    for (char **line = lines; *line; line++) {
        g_clear_pointer(&match, g_match_info_unref);
        if (strstr(*line, "100.0") && g_regex_match(names, *line, 0, &match))
            path = format("%s;%s", path, (char *)test_keep(g_match_info_fetch(match, 0), g_free));
    }
    return path;
}

TEST(an_address_elsewhere_in_the_leaf_keeps_the_stack)
{
    assert_string_equal(path_with(inside(skid_leaf) + 1), ";skid_root;skid_parent;skid_leaf");
}

TEST(an_address_from_before_a_call_is_not_its_own_callee)
{
    assert_string_equal(path_with(inside(skid_parent) - 1), ";skid_root;skid_parent");
}

TEST(an_address_in_a_function_that_has_returned_keeps_only_the_outer_callers)
{
    assert_string_equal(path_with(inside(skid_returned)), ";skid_root;[unknown];skid_returned");
}
