/* The I/O view, and where it leads. */
#include <errno.h>

#include "tests/support/stage.h"
#include "tests/support/testing.h"
#include "tests/support/timings.h"

enum { SERVER = 10, BACKUP = 20 };

static void call(struct replay *replay, int pid, const char *object, struct replay_timing timing)
{
    timing.pid = timing.tid = pid;
    timing.is_call = true;
    timing.object = replay_object(replay, pid, OBJECT_IS_FILE, object);
    replay_timing(replay, timing);
}

static struct stage *stage_of_io(void)
{
    const char *journal = "/var/lib/shop/data/journal";
    struct replay *replay = replay_new("");
    replay->source.wall_start = 1798894985 * SECOND;
    replay_time_syscalls(replay);
    replay_task(replay, RECORD_FOUND, SERVER, SERVER, "shop");
    replay_task(replay, RECORD_FOUND, BACKUP, BACKUP, "backup");
    call(replay, SERVER, journal,
         (struct replay_timing){.syscall = "fsync", .count = 100, .time = 600 * MILLISECOND});
    call(replay, SERVER, journal,
         (struct replay_timing){
             .syscall = "write", .count = 20000, .time = 100 * MILLISECOND, .bytes = 80 << 20});
    call(replay, BACKUP, "/mnt/tape",
         (struct replay_timing){
             .syscall = "write", .count = 3, .time = 300 * MILLISECOND, .error = EIO});
    replay_until(replay, SECOND);
    return stage_new(replay, "--syscalls", 80, 24, "C.UTF-8");
}

TEST(the_io_view_shows_who_does_what_to_which_object)
{
    struct stage *stage = stage_of_io();
    stage_type(stage, "O");
    stage_expect(stage, "io");
    for (int width = 20; width <= 200; width += 9) {
        stage_resize(stage, width, 24);
        require(*stage_text(stage));
    }
    assert_contains(stage_text(stage), "/var/lib/shop/data/journal");
    assert_contains(stage_text(stage), "Threads");
    assert_lacks(stage_text(stage), "[no stack]");
}

TEST(enter_leads_from_an_object_to_its_calls)
{
    struct stage *stage = stage_of_io();
    stage_type(stage, "O\r");
    assert_contains(stage_text(stage), "journal");
    assert_contains(stage_selected_line(stage), "85.7%");
    assert_contains(stage_selected_line(stage), "fsync");
    assert_contains(stage_text(stage), "80 MB");
}

TEST(one_processs_objects_have_room_on_a_small_screen)
{
    struct replay *replay = replay_new("");
    replay_time_syscalls(replay);
    replay_task(replay, RECORD_FOUND, SERVER, SERVER, "shop");
    call(replay, SERVER, "/var/lib/shop/data/wal",
         (struct replay_timing){.syscall = "epoll_wait", .time = MILLISECOND});
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "--syscalls", 80, 24, "C.UTF-8");
    stage_type(stage, "O");
    assert_contains(stage_selected_line(stage), "epoll_wait ");
    assert_contains(stage_selected_line(stage), "/var/lib/shop/data/wal");
}
