/* System calls from the kernel's sums, replayed, and the names of their objects. */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/syscall.h>

#include "engine/ingest/object_names.h"
#include "engine/model/object_facts.h"
#include "engine/store/details.h"
#include "tests/support/answers.h"
#include "tests/support/testing.h"
#include "tests/support/timings.h"

enum { PID = 10 };
enum { ENTRIES, EXITS, LATENCY, BYTES, ERRORS };

static struct replay *with_calls(void)
{
    struct replay *replay = replay_new("logs saves");
    replay_time_syscalls(replay);
    replay_task(replay, RECORD_FOUND, PID, PID, "app");
    return replay;
}

static void call(struct replay *replay, struct replay_timing timing)
{
    timing.pid = timing.tid = PID;
    timing.is_call = true;
    replay_timing(replay, timing);
}

static const struct snapshot *ask(struct replay *replay, const char *keys, size_t history)
{
    struct query query = query_by(&replay->source, keys);
    query.event = LATENCY;
    query.span = FOREVER;
    replay_end(replay, replay->now + 1);
    return ask_engine(
        replay_engine(replay, (struct engine_settings){SECOND, FOREVER, .history = history}),
        query);
}

static const struct measure *measure(const struct snapshot *snapshot, const char *label,
                                     size_t event)
{
    return snapshot_measure(snapshot, row_named(snapshot, label), event);
}

TEST(sums_count_as_entries_exits_latencies_bytes_and_errors)
{
    struct replay *replay = with_calls();
    uint64_t log = replay_object(replay, PID, OBJECT_IS_FILE, "/log");
    call(replay, (struct replay_timing){
                     .syscall = "write", .object = log, .count = 4, .time = 4000, .bytes = 400});
    call(replay, (struct replay_timing){
                     .syscall = "write", .object = log, .count = 2, .time = 600, .error = ENOSPC});
    call(replay, (struct replay_timing){.syscall = "read", .flags = TIMING_ENTRY_ONLY});
    call(replay, (struct replay_timing){
                     .syscall = "read", .flags = TIMING_RETURN_ONLY | TIMING_UNTIMED, .bytes = 7});
    const struct snapshot *snapshot = ask(replay, "object,error", 64 << 20);
    assert_string_equal(rows_text(snapshot, ENTRIES), "- -: 1 1\n/log -: 4 4\n/log ENOSPC: 2 2\n");
    assert_string_equal(rows_text(snapshot, EXITS), rows_text(snapshot, ENTRIES));
    assert_string_equal(rows_text(snapshot, LATENCY), "/log -: 4 4000\n/log ENOSPC: 2 600\n");
    assert_string_equal(rows_text(snapshot, BYTES), "- -: 1 7\n/log -: 4 400\n");
    assert_string_equal(rows_text(snapshot, ERRORS), "/log ENOSPC: 2 2\n");
}

static void check_endless_objects(size_t history)
{
    enum { OBJECTS = MAX_DETAILS + 5000 };
    struct replay *replay = with_calls();
    for (int i = 0; i < OBJECTS; i++) {
        char name[16];
        g_snprintf(name, sizeof name, "/%d", i);
        uint64_t object = replay_object(replay, PID, OBJECT_IS_FILE, name);
        call(replay, (struct replay_timing){.syscall = i < OBJECTS - 1 ? "read" : "write",
                                            .object = object,
                                            .time = 100,
                                            .bytes = 3});
    }
    const struct snapshot *snapshot = ask(replay, "id", history);
    assert_int_equal(snapshot->row_count, 2);
    assert_int_equal(measure(snapshot, format("%d read", SYS_read), LATENCY)->samples, OBJECTS - 1);
    assert_int_equal(measure(snapshot, format("%d write", SYS_write), BYTES)->weight, 3);
}

TEST(calls_keep_their_names_when_objects_are_too_many)
{
    check_endless_objects(512 << 20);
}

TEST(calls_keep_their_names_when_the_history_is_thinned)
{
    check_endless_objects(1 << 20);
}

TEST(light_objects_give_way_to_new_ones)
{
    struct replay *replay = with_calls();
    for (uint64_t i = 0; i < MAX_DETAILS; i++) {
        char name[16];
        g_snprintf(name, sizeof name, "/%d", (int)i);
        uint64_t object = replay_object(replay, PID, OBJECT_IS_FILE, name);
        call(replay,
             (struct replay_timing){
                 .syscall = "read", .object = object, .count = 1, .time = i == 7 ? SECOND : 100});
    }
    replay_until(replay, 40 * SECOND);
    uint64_t late = replay_object(replay, PID, OBJECT_IS_FILE, "/late");
    call(replay, (struct replay_timing){.syscall = "read", .object = late, .time = 100});
    assert_string_equal(
        rows_text(ask(replay, "object", 512 << 20), ENTRIES),
        format("/7: 1 1\n/late: 1 1\n[other]: %d %d\n", MAX_DETAILS - 1, MAX_DETAILS - 1));
}

TEST(callers_that_share_a_site_are_told_apart_by_their_objects)
{
    struct replay *replay = with_calls();
    uint64_t log = replay_object(replay, PID, OBJECT_IS_FILE, "/log");
    uint64_t data = replay_object(replay, PID, OBJECT_IS_FILE, "/data");
    uint64_t rare = replay_object(replay, PID, OBJECT_IS_FILE, "/rare");
    const struct replay_timing timings[] = {
        {.object = log, .kernel_stack = "logs"},
        {.object = data, .kernel_stack = "saves"},
        {.object = log, .count = 10},
        {.object = data, .count = 20},
        {.object = rare, .count = 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(timings); i++) {
        struct replay_timing timing = timings[i];
        timing.syscall = "write";
        timing.site = 1;
        call(replay, timing);
    }
    assert_string_equal(rows_text(ask(replay, "object,symbol", 64 << 20), ENTRIES),
                        "/data saves: 21 21\n/log logs: 11 11\n/rare saves: 3 3\n");
}

static const char *name_of(enum object_kind kind, uint64_t number, const void *facts, size_t size)
{
    struct object_description *description =
        test_keep(g_malloc(sizeof *description + size), g_free);
    *description =
        (struct object_description){.kind = kind, .size = (uint32_t)size, .number = number};
    memcpy(description + 1, facts, size);
    struct text *name = test_keep(object_name(description, PID), (GDestroyNotify)text_unref);
    return name ? name->chars : "(malformed)";
}

#define NAME_OF(kind, number, names) name_of(kind, number, names, sizeof(names))

TEST(paths_are_put_together_from_their_parts)
{
    assert_string_equal(NAME_OF(OBJECT_IS_FILE, 0, "log\0var\0"), "/var/log");
    assert_string_equal(NAME_OF(OBJECT_IS_FILE, 0, ""), "/");
    assert_string_equal(NAME_OF(OBJECT_IS_FILE, 0, "deep\0..."), ".../deep");
    assert_string_equal(NAME_OF(OBJECT_IS_PATH, 0, "./a/b\0tmp\0"), "/tmp/a/b");
    assert_string_equal(NAME_OF(OBJECT_IS_PATH, 0, ".\0tmp\0"), "/tmp");
    assert_string_equal(NAME_OF(OBJECT_IS_PATH, 0, "\033[2J\0"), "/\\x1b[2J");
    assert_string_equal(NAME_OF(OBJECT_IS_UNIX_SOCKET, 0, "\0bus"), "unix:@bus");
    assert_string_equal(NAME_OF(OBJECT_IS_UNIX_SOCKET, 5, "nginx"), "unix:[5] nginx");
    assert_string_equal(NAME_OF(OBJECT_IS_SOCKET, 0, "short"), "(malformed)");
}

TEST(ipv6_peers_are_bracketed_unless_they_are_ipv4s)
{
    struct socket_facts socket = {
        .port = htons(443), .family = AF_INET6, .protocol = PROTOCOL_TCP, .role = SOCKET_CLIENT};
    inet_pton(AF_INET6, "2001:db8::1", socket.address);
    assert_string_equal(name_of(OBJECT_IS_SOCKET, 0, &socket, sizeof socket), "[2001:db8::1]:443");
    inet_pton(AF_INET6, "::ffff:192.0.2.1", socket.address);
    socket.role = SOCKET_SERVER;
    assert_string_equal(name_of(OBJECT_IS_SOCKET, 0, &socket, sizeof socket), "192.0.2.1 to :443");
}
