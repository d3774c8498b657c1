#include "engine/host/thread_map.h"
#include "tests/support/process.h"

TEST(threads_keep_their_order_and_are_found_by_tid)
{
    g_autoptr(ThreadMap) map = thread_map_new((int32_t[]){30, 10, 20}, 3);
    thread_map_add(map, 10);
    thread_map_add(map, 5);
    assert_int_equal(thread_map_count(map), 4);
    assert_int_equal(thread_map_tid(map, 0), 30);
    assert_int_equal(thread_map_index(map, 5), 3);
    assert_int_equal(thread_map_index(map, 11), -1);
}

TEST(without_an_array_the_slots_are_empty)
{
    g_autoptr(ThreadMap) map = thread_map_new(NULL, 3);
    assert_int_equal(thread_map_count(map), 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(thread_map_tid(map, i), -1);
}

TEST(the_dummy_is_one_named_slot_and_can_be_shared)
{
    struct thread_map *first = thread_map_new_dummy();
    g_autoptr(ThreadMap) map = thread_map_ref(first);
    thread_map_unref(first);
    assert_int_equal(thread_map_count(map), 1);
    assert_int_equal(thread_map_tid(map, 0), -1);
    assert_string_equal(thread_map_name(map, 0), "dummy");
}

TEST(a_process_gives_its_threads_and_they_survive_a_record)
{
    int pid = start_ready("$WORKLOAD split 4");
    g_autoptr(ThreadMap) map = thread_map_from_pid(pid);
    g_autofree struct perf_event_header *record = thread_map_to_record(map);
    g_autoptr(ThreadMap) copy = thread_map_from_record(record);
    assert_int_equal(thread_map_count(copy), 7);
    assert_int_equal(thread_map_index(copy, pid), 0);
    assert_string_equal(thread_map_name(copy, 6), "splitter");
    record->size -= 8;
    assert_null(thread_map_from_record(record));
}

TEST(too_many_threads_for_a_record_are_refused)
{
    g_autoptr(ThreadMap) map = thread_map_new(NULL, 3000);
    assert_null(thread_map_to_record(map));
}
