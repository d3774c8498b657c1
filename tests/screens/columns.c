#include "tests/screens/shop.h"

#define SIZE_FIELDS                                                                                \
    "\tfield:long bytes_req;\toffset:8;\tsize:8;\tsigned:1;\n"                                     \
    "\tfield:long order;\toffset:16;\tsize:8;\tsigned:1;\n"

static void add_calls(struct replay *replay, int count, uint16_t event, int64_t bytes, uint64_t ip)
{
    const int64_t raw[] = {0, bytes, 4096};
    while (count--)
        replay_sample(replay, (struct replay_sample){.type = RECORD_SAMPLE,
                                                     .pid = 4194301,
                                                     .tid = 4194302,
                                                     .event = event,
                                                     .ip = ip,
                                                     .raw = raw,
                                                     .raw_size = sizeof raw});
}

/* Each of its events is in a function of its own. */
static struct replay *allocator(bool weighs)
{
    struct replay *replay = replay_new("allocate_from_a_slab release_to_a_slab");
    replay_add_event(replay, "kmem:an_allocation_of_memory", SIZE_FIELDS);
    replay_add_event(replay, "kmem:a_release_of_the_same", SIZE_FIELDS);
    if (weighs)
        require(kinds_weigh_by(&replay->kinds, "bytes_req", &(struct error){0}));
    replay_task(replay, RECORD_FOUND, 4194301, 4194302, "fifteen-letters");
    add_calls(replay, 48, 0, 64 << 10, REPLAY_KERNEL);
    add_calls(replay, 5, 1, 64 << 10, REPLAY_KERNEL + 0x100);
    replay_until(replay, 2 * SECOND);
    return replay;
}

TEST(rows_that_only_another_event_has_are_left_out)
{
    struct stage *stage = stage_new(allocator(false), "", 80, 24, "C.UTF-8");
    assert_contains(stage_text(stage), "allocate_from_a_slab");
    assert_lacks(stage_text(stage), "release_to_a_slab");
    stage_type(stage, "\t");
    assert_contains(stage_text(stage), "release_to_a_slab");
    assert_lacks(stage_text(stage), "allocate_from_a_slab");
}

TEST(weights_and_fields_of_bytes_have_units)
{
    struct stage *stage = stage_new(allocator(true), "-s bytes_req,order", 120, 24, "C.UTF-8");
    assert_contains(stage_text(stage), " 3 MB ");
    assert_contains(stage_text(stage), " 1.50 MB/s ");
    assert_contains(stage_text(stage), " 64 KB ");
    assert_contains(stage_text(stage), " 4096");
}

TEST(keys_outlast_figures_in_eighty_columns)
{
    struct stage *stage = stage_new(allocator(true), "-n -s tid,sym", 80, 24, "C.UTF-8");
    assert_contains(stage_text(stage), "4194302  fifteen-letters");
    assert_contains(stage_text(stage), "allocate_from_a_slab");
}

TEST(a_line_keeps_its_number_in_a_narrow_column)
{
    struct stage *stage = stage_new(shop_replay(), "-s srcline,sym", 27, 24, "C.UTF-8");
    assert_contains(stage_text(stage), "…:");
}

TEST(a_long_list_shows_where_the_cursor_is)
{
    struct replay *replay = replay_new("spin");
    for (int tid = 1; tid <= 90; tid++)
        replay_samples(replay, tid, tid, tid, 0, REPLAY_KERNEL);
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "-s tid", 80, 24, "C.UTF-8");
    stage_type(stage, "jj");
    assert_contains(stage_text(stage), " 3/90\n");
    assert_contains(stage_text(stage), "┃\n");
    stage_type(stage, "/77\r");
    assert_lacks(stage_text(stage), "┃");
}
