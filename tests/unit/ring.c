#include "engine/capture/event_list.h"
#include "engine/capture/merge.h"
#include "tests/support/testing.h"

enum { SIZE = 1024, CPUS = 5, ID = 77, POISON = 0xdd };

/* Plays the kernel's part over plain memory. */
struct writer {
    struct perf_event_mmap_page control;
    _Alignas(8) uint8_t data[SIZE];
    struct ring *ring;
};

static struct writer *writer_new(struct ring *ring, uint64_t position, int cpu)
{
    struct writer *writer = test_keep(g_new0(struct writer, 1), g_free);
    writer->control.data_head = writer->control.data_tail = position;
    writer->ring = ring;
    ring_init(ring, &writer->control, writer->data, SIZE, cpu);
    return writer;
}

/* The kernel may write anywhere that has been released. This one does so everywhere. */
static void overwrite_released(struct writer *writer)
{
    for (uint64_t at = writer->control.data_head; at != writer->control.data_tail + SIZE; at++)
        writer->data[at % SIZE] = POISON;
}

/* A sample: identifier, ip, tid and time, then `extra` words that repeat the time. */
static bool write_sample(struct writer *writer, uint64_t time, size_t extra)
{
    uint64_t words[48] = {0, ID, 0x1000, 0, time};
    struct perf_event_header header = {.type = PERF_RECORD_SAMPLE,
                                       .size = (uint16_t)(8 * (5 + extra))};
    memcpy(words, &header, sizeof header);
    for (size_t i = 0; i < extra; i++)
        words[5 + i] = time;
    if (writer->control.data_head + header.size - writer->control.data_tail > SIZE)
        return false;
    for (size_t i = 0; i < header.size; i++)
        writer->data[writer->control.data_head++ % SIZE] = ((uint8_t *)words)[i];
    return true;
}

static uint64_t time_if_whole(const struct perf_event_header *raw)
{
    const uint64_t *words = (const void *)raw;
    require(raw->type == PERF_RECORD_SAMPLE && words[1] == ID &&
            words[raw->size / 8 - 1] == words[4]);
    return words[4];
}

TEST(records_survive_until_consumed_even_across_the_end)
{
    struct ring ring;
    struct writer *writer = writer_new(&ring, UINT64_MAX - 4095, 0);
    uint64_t written = 0, read = 0, wrapped = 0;
    while (read < 5000) {
        while (write_sample(writer, written, random_below(40)))
            written++;
        ring_begin(&ring);
        const struct perf_event_header *raw;
        for (uint32_t left = 1 + random_below(9); left && ring_peek(&ring, &raw) == RING_RECORD;
             left--) {
            require(writer->control.data_head - writer->control.data_tail >= ring.head - ring.tail);
            overwrite_released(writer);
            assert_int_equal(time_if_whole(raw), read++);
            wrapped += raw == ring.joined;
            ring_consume(&ring, raw);
        }
        ring_end(&ring);
        assert_int_equal(writer->control.data_tail, ring.tail);
    }
    require(wrapped > 100);
    ring_destroy(&ring);
}

TEST(a_pass_ends_at_the_head_that_it_began_with)
{
    struct ring ring;
    struct writer *writer = writer_new(&ring, 0, 0);
    const struct perf_event_header *raw;
    write_sample(writer, 1, 0);
    assert_int_equal(ring_begin(&ring), 40);
    write_sample(writer, 2, 0);
    assert_int_equal(ring_peek(&ring, &raw), RING_RECORD);
    ring_consume(&ring, raw);
    assert_int_equal(ring_peek(&ring, &raw), RING_EMPTY);
}

TEST(a_corrupt_size_drops_the_pass_and_the_ring_recovers)
{
    static const uint16_t sizes[] = {0, 4, 12, 88, UINT16_MAX - 7};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        struct ring ring;
        struct writer *writer = writer_new(&ring, 0, 0);
        const struct perf_event_header *raw;
        write_sample(writer, 1, 0);
        write_sample(writer, 2, 0);
        memcpy(writer->data + offsetof(struct perf_event_header, size), &sizes[i], 2);
        ring_begin(&ring);
        assert_int_equal(ring_peek(&ring, &raw), RING_CORRUPT);
        write_sample(writer, 3, 0);
        ring_begin(&ring);
        assert_int_equal(ring_peek(&ring, &raw), RING_RECORD);
        assert_int_equal(time_if_whole(raw), 3);
    }
}

struct machine {
    struct ring rings[CPUS];
    struct writer *writers[CPUS];
    uint64_t next; /* the time that must be visited next */
    size_t overflows;
    GHashTable *lent; /* the time of each record that is lent */
    size_t reclaimed;
};

static bool visit(void *context, size_t set G_GNUC_UNUSED, const struct perf_event_header *raw,
                  int cpu)
{
    struct machine *machine = context;
    require(raw);
    overwrite_released(machine->writers[cpu]);
    assert_int_equal(time_if_whole(raw), machine->next++);
    bool is_lent = random_below(4) == 0;
    if (is_lent)
        g_hash_table_insert(machine->lent, (void *)raw, GSIZE_TO_POINTER(time_if_whole(raw)));
    return is_lent;
}

static gboolean check_lent(void *raw, void *time, void *unused G_GNUC_UNUSED)
{
    assert_int_equal(time_if_whole(raw), GPOINTER_TO_SIZE(time));
    return TRUE;
}

static void reclaim(void *context)
{
    struct machine *machine = context;
    for (int cpu = 0; cpu < CPUS; cpu++)
        overwrite_released(machine->writers[cpu]);
    machine->reclaimed += g_hash_table_foreach_remove(machine->lent, check_lent, NULL);
}

static void note_overflow(void *context, size_t set G_GNUC_UNUSED, struct overflow overflow)
{
    struct machine *machine = context;
    require(!overflow.is_corruption && overflow.from == machine->next - 1);
    machine->overflows++;
}

TEST(rings_merge_in_time_order_up_to_the_horizon_and_keep_what_is_lent)
{
    g_autoptr(GHashTable) lent = g_hash_table_new(NULL, NULL);
    struct machine machine = {.next = 1, .lent = lent};
    struct decoder decoder;
    struct perf_event_attr attr = event_attr_new(0, 0);
    decoder_init(&decoder);
    decoder_add_id(&decoder, ID, decoder_add_layout(&decoder, &attr, 0));
    for (int cpu = 0; cpu < CPUS; cpu++) {
        machine.writers[cpu] = writer_new(&machine.rings[cpu], 0, cpu);
        machine.rings[cpu].largest_record = 8 * (5 + 20);
    }
    for (uint64_t time = 1; time < 20000;) {
        while (write_sample(machine.writers[random_below(CPUS)], time, random_below(20)))
            time++;
        uint64_t horizon = machine.next + random_below((uint32_t)(time - machine.next + 1));
        merge_rings(&(struct ring_set){machine.rings, CPUS, &decoder}, 1, horizon,
                    &(struct merge_visitor){visit, note_overflow, &machine, reclaim});
        assert_int_equal(machine.next, horizon);
        assert_int_equal(g_hash_table_size(lent), 0);
        for (int cpu = 0; cpu < CPUS; cpu++)
            assert_int_equal(machine.writers[cpu]->control.data_tail, machine.rings[cpu].tail);
    }
    require(machine.overflows > 10 && machine.reclaimed > 1000);
    for (int cpu = 0; cpu < CPUS; cpu++)
        ring_destroy(&machine.rings[cpu]);
    decoder_destroy(&decoder);
}
