#include "engine/formats/stream_cells.h"

#include <stdlib.h>

enum column {
    TASKS,
    CPUS,
    FRAMES,
    CALLERS,
    DETAILS,
    SAMPLES,
    WEIGHTS,
    WAIT_STATES,
    IDLE,
    ONGOING,
    LONGEST,
    CPU_TIMES,
    COLUMNS
};

#define PLACES(name)                                                                               \
    {                                                                                              \
        offsetof(Stream__Cells, n_##name), offsetof(Stream__Cells, name)                           \
    }

static const struct {
    size_t count, values;
} places[COLUMNS] = {PLACES(tasks),   PLACES(cpus),    PLACES(frames),  PLACES(callers),
                     PLACES(details), PLACES(samples), PLACES(weights), PLACES(states),
                     PLACES(idle),    PLACES(ongoing), PLACES(longest), PLACES(cpu_times)};

#define MEMBER(type, message, offset) (*(type *)(void *)((char *)(message) + (offset)))

/* Runs of one task and one frame pack well. */
static int in_order(const void *first, const void *second)
{
    const struct cell *a = first, *b = second;
    return COMPARE(a->event, b->event) ?: COMPARE(a->task, b->task) ?: COMPARE(a->frame, b->frame) ?: COMPARE(a->callers, b->callers);
}

static void read_columns(const struct event_kind *kind, const struct cell *cell,
                         uint64_t row[COLUMNS])
{
    bool is_wait = kind->detail == DETAIL_STATE;
    row[TASKS] = cell->task;
    row[CPUS] = cell->cpu;
    row[FRAMES] = cell->frame;
    row[CALLERS] = cell->callers;
    row[DETAILS] = detail_id(cell->detail);
    row[SAMPLES] = cell_samples(cell);
    row[WEIGHTS] = cell->weight;
    row[WAIT_STATES] = is_wait ? cell_state(cell) : 0;
    row[IDLE] = is_wait && cell_is_idle(cell);
    row[ONGOING] = is_wait && cell_is_ongoing(cell);
    row[LONGEST] = cell_peak(cell);
    row[CPU_TIMES] = kind->role == ROLE_CYCLES ? cpu_time_decode(cell->detail) : 0;
}

static Stream__Cells *pack_event(const struct event_kind *kind, const struct cell *cells,
                                 size_t count, GPtrArray *memory)
{
    Stream__Cells *message = g_new(Stream__Cells, 1);
    uint64_t *values = g_new(uint64_t, COLUMNS * count), row[COLUMNS];
    g_ptr_array_add(memory, message);
    g_ptr_array_add(memory, values);
    stream__cells__init(message);
    message->event = cells->event;
    for (size_t i = 0; i < count; i++) {
        read_columns(kind, &cells[i], row);
        for (enum column column = 0; column < COLUMNS; column++) {
            values[column * count + i] = row[column];
            if (!row[column])
                continue;
            MEMBER(size_t, message, places[column].count) = count;
            MEMBER(uint64_t *, message, places[column].values) = values + column * count;
        }
    }
    return message;
}

void stream_cells_pack(const struct source *source, struct cell *cells, size_t count, uint64_t age,
                       GPtrArray *messages, GPtrArray *memory)
{
    if (count)
        qsort(cells, count, sizeof *cells, in_order);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && cells[end].event == cells[first].event)
            end++;
        Stream__Cells *message =
            pack_event(&source->events[cells[first].event], cells + first, end - first, memory);
        message->age = age;
        g_ptr_array_add(messages, message);
    }
}

struct stream_cell stream_cells_at(const Stream__Cells *message, size_t index)
{
    uint64_t row[COLUMNS];
    for (enum column column = 0; column < COLUMNS; column++)
        row[column] = index < MEMBER(size_t, message, places[column].count)
                          ? MEMBER(uint64_t *, message, places[column].values)[index]
                          : 0;
    return (struct stream_cell){.task = row[TASKS],
                                .cpu = row[CPUS],
                                .frame = row[FRAMES],
                                .callers = row[CALLERS],
                                .detail = row[DETAILS],
                                .samples = row[SAMPLES],
                                .weight = row[WEIGHTS],
                                .facts = {.state = row[WAIT_STATES],
                                          .longest = row[LONGEST],
                                          .cpu_time = row[CPU_TIMES],
                                          .is_idle = row[IDLE],
                                          .is_ongoing = row[ONGOING]}};
}
