/* Times keys on a screen of 100,000 rows, from the key to the drawn screen. */
#include "engine/base/number.h"
#include "tests/support/stage.h"
#include "tests/support/testing.h"
#include "tui/screen/table_pane.h"

enum { ROWS = 100000, REPEATS = 9 };

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void time_key(struct stage *stage, const char *label, const char *before, int key,
                     const char *after)
{
    double times[REPEATS];
    for (size_t i = 0; i < REPEATS; i++) {
        stage_type(stage, before);
        uint64_t began = clock_now();
        stage_key(stage, key);
        times[i] = clock_seconds(clock_now() - began);
        stage_type(stage, after);
    }
    qsort(times, REPEATS, sizeof *times, by_value);
    printf("figure: %s: %.1f ms\n", label, times[REPEATS / 2] * 1000);
}

TEST(keys_with_many_rows)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < ROWS; i++)
        g_string_append_printf(names, "%ssubsystem_%x_handler_%d", i ? " " : "", random_below(4096),
                               i);
    struct replay *replay = replay_new(names->str);
    for (uint64_t i = 0; i < 2 * ROWS; i++) {
        int tid = 1 + (int)random_below(64);
        uint64_t function = i % 2 ? i / 2 * 7919 % ROWS : random_below(1 + random_below(ROWS));
        replay_samples(replay, 1, tid, tid, tid % 16, REPLAY_KERNEL + function * 0x100);
        if ((i + 1) % (ROWS / 5) == 0)
            replay_until(replay, replay->now + SECOND);
    }
    struct stage *stage = stage_new(replay, "", 200, 60, "C.UTF-8");
    assert_int_equal(table_listing(&stage->screen)->count, ROWS);
    time_key(stage, "down a row", "", 'j', "");
    time_key(stage, "to the last row", "", KEY_END, "21");
    time_key(stage, "sort by name", "", '<', ">");
    time_key(stage, "a letter of a search", "/", 'h', "\033");
    time_key(stage, "to another view", "", '2', "1");
    time_key(stage, "back to all rows", "2", '1', "");
    stage_type(stage, "y");
    time_key(stage, "unfold a hierarchy", "", 'E', "C");
    time_key(stage, "to a hierarchy's last row", "E", KEY_END, "C");
    time_key(stage, "search a hierarchy", "/", 'h', "\033");
    time_key(stage, "to a hierarchy", "y", 'y', "");
}
