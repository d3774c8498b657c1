#include "tui/table/listing.h"
#include "tests/support/replay.h"
#include "tests/support/testing.h"

TEST(sorting_a_part_agrees_with_sorting_the_whole)
{
    struct replay *replay = replay_new("work");
    for (int tid = 1; tid <= 3000; tid++) {
        replay_task(replay, RECORD_FOUND, tid, tid, format("name%u", random_below(500)));
        replay_samples(replay, 1 + (int)random_below(5), tid, tid, 0, REPLAY_KERNEL);
    }
    replay_end(replay, SECOND);
    const struct snapshot *snapshot =
        ask_engine(replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 0}),
                   (struct query){.keys = {&fixed_keys[KEY_TID]}, .key_count = 1});
    struct columns columns;
    columns_lay_out(&columns, &(struct layout_request){snapshot, IN_TEXT, .show_samples = true});
    for (size_t i = 0; i < 2 * columns.count; i++) {
        struct listing_request request = {.sort = &columns.at[i / 2], .reversed = i % 2};
        struct listing whole, part;
        listing_init(&whole, snapshot, &request);
        listing_init(&part, snapshot, &request);
        listing_sort(&whole, 0, whole.count);
        for (int probe = 0; probe < 30; probe++) {
            size_t position = random_below(3000), row = listing_row(&whole, position), found = 0;
            assert_int_equal(listing_row(&part, position), row);
            require(listing_find(&part, snapshot->rows[row].id, &found) && found == position);
        }
        listing_destroy(&whole);
        listing_destroy(&part);
    }
}

TEST(rows_keep_their_places_only_among_those_that_show_the_same_share)
{
    enum { THREADS = 200 };
    struct replay *replay = replay_new("work");
    for (int tid = 1; tid <= THREADS; tid++) {
        replay_task(replay, RECORD_FOUND, tid, tid, "worker");
        replay_samples(replay, tid <= 10 ? 20 : 10, tid, tid, 0, REPLAY_KERNEL);
    }
    replay_end(replay, SECOND);
    const struct snapshot *snapshot =
        ask_engine(replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 0}),
                   (struct query){.keys = {&fixed_keys[KEY_TID]}, .key_count = 1});
    struct columns columns;
    columns_lay_out(&columns, &(struct layout_request){snapshot, .medium = IN_TEXT});
    struct listing listing;
    listing_init(&listing, snapshot,
                 &(struct listing_request){.sort = columns_default_sort(&columns, snapshot, 0),
                                           .keeps_ties_steady = true});
    struct listing_places places = {.count = 40};
    for (size_t i = 0; i < places.count; i++)
        places.ids[i] = snapshot->rows[listing_row(&listing, places.count - 1 - i)].id;
    const struct listing_places before = places;
    listing_keep_places(&listing, &places);
    for (size_t position = 0; position < THREADS; position++) {
        size_t row = listing_row(&listing, position), found = 0;
        assert_int_equal(snapshot_measure(snapshot, row, 0)->samples, position < 10 ? 20 : 10);
        require(listing_find(&listing, snapshot->rows[row].id, &found) && found == position);
        if (position >= 10 && position < 30)
            assert_int_equal(snapshot->rows[row].id, before.ids[position]);
    }
    listing_destroy(&listing);
}
