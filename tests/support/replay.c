#include "tests/support/replay.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/host/mappings.h"
#include "engine/ingest/tracker.h"
#include "symbols/machine.h"
#include "tests/support/answers.h"
#include "tests/support/testing.h"

static void run(struct source *source, struct queue *queue,
                const struct cadence *cadence G_GNUC_UNUSED, int stop_bell)
{
    struct replay *replay = (struct replay *)source;
    for (bool ended = false; !ended; queue_flush(queue)) {
        struct pollfd bells[] = {{.fd = replay->batches.bell}, {.fd = stop_bell}};
        sleep_on_any(bells, 2, FOREVER);
        g_autoptr(GByteArray) batch = mailbox_take(&replay->batches);
        for (size_t at = 0; batch && at < batch->len; at += batch_at(batch, at)->size) {
            source_send(queue, batch_at(batch, at));
            ended = batch_at(batch, at)->type == RECORD_END;
        }
        if (!batch && bells[1].revents) {
            record_count(source_reserve(queue), (struct record){.type = RECORD_END}, ENDING_STOPPED,
                         0);
            queue_commit(queue);
            ended = true;
        }
    }
}

static void destroy(struct source *source)
{
    struct replay *replay = (struct replay *)source;
    mailbox_destroy(&replay->batches, (GDestroyNotify)g_byte_array_unref);
    g_byte_array_unref(replay->batch);
    g_strfreev(replay->kernel_functions);
    kinds_destroy(&replay->kinds);
    g_free(replay);
}

static const char *write_kallsyms(GStrv names)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0, count = g_strv_length(names); i <= count; i++)
        g_string_append_printf(list, "%" PRIx64 " T %s\n", REPLAY_KERNEL + i * 0x100,
                               names[i] ?: "_etext");
    return scratch_file("kallsyms", list->str);
}

struct replay *replay_new(const char *kernel_functions)
{
    struct replay *replay = g_new0(struct replay, 1);
    replay->kernel_functions = g_strsplit(kernel_functions, " ", -1);
    kinds_init(&replay->kinds);
    replay->events[0] = (struct event_kind){
        .name = format("cpu-clock"), .frequency = 1000, .is_clock = true, .tracks_time = true};
    replay->source = (struct source){.host = "db7",
                                     .target = "all CPUs",
                                     .events = replay->events,
                                     .event_count = 1,
                                     .kallsyms = write_kallsyms(replay->kernel_functions),
                                     .machine = OWN_MACHINE,
                                     .start = REPLAY_START,
                                     .queue_size = 1 << 19,
                                     .run = run,
                                     .destroy = destroy};
    replay->batch = g_byte_array_new();
    mailbox_init(&replay->batches);
    return replay;
}

void replay_add_event(struct replay *replay, const char *name, const char *fields)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .sample_period = 1};
    kinds_add(&replay->kinds, name, &attr, fields);
    source_set_kinds(&replay->source, &replay->kinds);
}

size_t replay_derive_events(struct replay *replay, bool has_switches)
{
    const struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_CPU_CLOCK,
                                          .freq = true,
                                          .sample_freq = 1000};
    if (!replay->kinds.events->len)
        kinds_add(&replay->kinds, "cpu-clock", &clock, NULL);
    replay->kinds.has_switches = has_switches;
    trackers_declare(&replay->kinds);
    source_set_kinds(&replay->source, &replay->kinds);
    return source_event_of_topic(&replay->source, 0);
}

struct engine *replay_engine(struct replay *replay, struct engine_settings settings)
{
    return test_keep(engine_start(&replay->source, &settings, NULL), (GDestroyNotify)engine_free);
}

static struct record head_of(const struct replay *replay, enum record_type type, int pid, int tid)
{
    return (struct record){
        .type = (uint16_t)type, .time = REPLAY_START + replay->now, .pid = pid, .tid = tid};
}

void *replay_record(struct replay *replay, size_t size, enum record_type type, int pid, int tid)
{
    return record_start(batch_reserve(replay->batch), size, head_of(replay, type, pid, tid));
}

void replay_commit(struct replay *replay)
{
    batch_commit(replay->batch);
}

void replay_task(struct replay *replay, enum record_type type, int pid, int tid, const char *name)
{
    record_task(batch_reserve(replay->batch), head_of(replay, type, pid, tid), name);
    replay_commit(replay);
}

void replay_fork(struct replay *replay, int parent, int pid, int tid)
{
    struct fork_record *fork = replay_record(replay, sizeof *fork, RECORD_FORK, pid, tid);
    fork->parent_pid = fork->parent_tid = parent;
    replay_commit(replay);
}

void replay_map(struct replay *replay, int pid, uint64_t start, uint64_t length, const char *path)
{
    struct stat status;
    uint64_t inode = stat(path, &status) == 0 ? status.st_ino : 0;
    g_autofree char *line = g_strdup_printf("%" PRIx64 "-%" PRIx64 " r-xp 0 0:0 %" PRIu64 " %s",
                                            start, start + length, inode, path);
    mappings_add_line(replay->batch, head_of(replay, RECORD_MAP, pid, pid), line);
}

void replay_map_self(struct replay *replay, int pid, const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    require(access(scratch(name), F_OK) == 0 || symlink(self, scratch(name)) == 0);
    g_auto(GStrv) lines = g_strsplit(read_file("/proc/self/maps"), "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_suffix(*line, self))
            mappings_add_line(
                replay->batch, head_of(replay, RECORD_MAP, pid, pid),
                format("%.*s%s", (int)(strlen(*line) - strlen(self)), *line, scratch(name)));
}

void replay_samples(struct replay *replay, int count, int pid, int tid, int cpu, uint64_t ip)
{
    while (count--) {
        struct sample_record *sample =
            replay_record(replay, sizeof *sample, RECORD_SAMPLE, pid, tid);
        sample->head.cpu = (uint16_t)cpu;
        sample->ip = ip;
        sample->period = MILLISECOND;
        sample->mode = ip >= REPLAY_KERNEL ? MODE_KERNEL : MODE_USER;
        replay_commit(replay);
    }
}

/* An address a little way into the function, as a return address is. */
static uint64_t kernel_address(const struct replay *replay, const char *function)
{
    uint64_t index = 0;
    while (replay->kernel_functions[index] &&
           !g_str_equal(replay->kernel_functions[index], function))
        index++;
    check(replay->kernel_functions[index], "the replayed kernel has no function %s", function);
    return REPLAY_KERNEL + index * 0x100 + 8;
}

static void append_padded(GByteArray *bytes, const void *data, size_t size)
{
    static const uint8_t zeroes[8];
    if (!size)
        return;
    g_byte_array_append(bytes, data, (guint)size);
    g_byte_array_append(bytes, zeroes, (guint)(record_align(size) - size));
}

/* Appends a struct sampled_stack. Returns its innermost address, or 0 if it has no chain. */
static uint64_t append_stack(GByteArray *bytes, const struct replay *replay,
                             const struct replay_sample *sample)
{
    g_auto(GStrv) functions = g_strsplit(sample->kernel_stack ?: "", ";", -1);
    struct sampled_stack stack = {.register_mask = sample->register_mask,
                                  .kernel_depth = (uint16_t)g_strv_length(functions),
                                  .copy_size = (uint16_t)sample->copy_size,
                                  .register_count =
                                      (uint8_t)__builtin_popcountll(sample->register_mask)};
    while (sample->user_chain && sample->user_chain[stack.user_depth])
        stack.user_depth++;

    append_padded(bytes, &stack, sizeof stack);
    for (size_t i = stack.kernel_depth; i-- > 0;)
        append_padded(bytes, &(uint64_t){kernel_address(replay, functions[i])}, sizeof(uint64_t));
    append_padded(bytes, sample->user_chain, stack.user_depth * sizeof(uint64_t));
    append_padded(bytes, sample->registers, stack.register_count * sizeof(uint64_t));
    append_padded(bytes, sample->stack_copy, sample->copy_size);
    if (stack.kernel_depth)
        return kernel_address(replay, functions[stack.kernel_depth - 1]);
    return stack.user_depth ? sample->user_chain[0] : 0;
}

void replay_sample(struct replay *replay, struct replay_sample sample)
{
    bool has_stack = sample.kernel_stack || sample.user_chain || sample.registers;
    g_autoptr(GByteArray) rest = g_byte_array_new();
    append_padded(rest, sample.raw, sample.raw_size);
    uint64_t innermost = has_stack ? append_stack(rest, replay, &sample) : 0;

    struct sample_record *record =
        replay_record(replay, sizeof *record + rest->len, sample.type, sample.pid, sample.tid);
    record->ip = sample.ip ?: innermost;
    record->period = sample.period ?: 1;
    record->event = sample.event;
    record->mode = record->ip >= REPLAY_KERNEL ? MODE_KERNEL : MODE_USER;
    record->has_stack = has_stack;
    record->raw_size = (uint32_t)sample.raw_size;
    if (rest->len)
        memcpy(record + 1, rest->data, rest->len);
    replay_commit(replay);
}

void replay_switch(struct replay *replay, int pid, int tid, enum switch_kind kind)
{
    record_count(batch_reserve(replay->batch), head_of(replay, RECORD_SWITCH, pid, tid), kind,
                 SWITCH_EVENT);
    replay_commit(replay);
}

void replay_gap(struct replay *replay, uint64_t until)
{
    replay_count(replay, RECORD_GAP, REPLAY_START + until);
}

void replay_count(struct replay *replay, enum record_type type, uint64_t count)
{
    record_count(batch_reserve(replay->batch), head_of(replay, type, 0, 0), count, 0);
    replay_commit(replay);
}

void replay_load(struct replay *replay, int cpu, struct load load)
{
    struct load_record *record = replay_record(replay, sizeof *record, RECORD_LOAD, 0, 0);
    record->head.cpu = (uint16_t)cpu;
    record->load = load;
    replay_commit(replay);
}

void replay_advance(struct replay *replay, uint64_t time)
{
    const uint64_t step = 100 * MILLISECOND; /* every slice ends at a multiple of it */
    require(time >= replay->now);
    for (uint64_t tick = replay->now - replay->now % step + step; tick <= time; tick += step) {
        replay->now = tick;
        replay_count(replay, RECORD_TICK, 0);
    }
    replay->now = time;
}

static void play(struct replay *replay, uint64_t time, enum record_type last)
{
    replay->now = time;
    replay_count(replay, last, ENDING_TARGET_EXITED);
    mailbox_post(&replay->batches, replay->batch);
    replay->batch = g_byte_array_new();
}

void replay_until(struct replay *replay, uint64_t time)
{
    play(replay, time, RECORD_TICK);
}

void replay_end(struct replay *replay, uint64_t time)
{
    play(replay, time, RECORD_END);
}

const struct snapshot *ask_engine(struct engine *engine, struct query query)
{
    query.patience = FOREVER;
    query.span = query.span ?: FOREVER;
    query.end = query.end ?: FOREVER;
    client_ask(engine_main_client(engine), &query);
    struct snapshot *snapshot =
        client_answer(engine_main_client(engine), clock_now() + 300 * SECOND);
    require(snapshot);
    return test_keep(snapshot, (GDestroyNotify)snapshot_free);
}

uint64_t samples_of(const struct snapshot *snapshot, const char *label)
{
    uint64_t samples = 0;
    for (size_t row = 0; row < snapshot->row_count; row++) {
        g_autofree char *words = row_label(snapshot, row);
        if (g_str_equal(words, label))
            samples += snapshot_measure(snapshot, row, snapshot->query.event)->samples;
    }
    return samples;
}
