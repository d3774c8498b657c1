#include "tests/support/replay.h"

#include <inttypes.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/host/mappings.h"
#include "symbols/machine.h"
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
    g_free(replay);
}

static const char *write_kallsyms(const char *functions)
{
    g_auto(GStrv) names = g_strsplit(functions, " ", -1);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0, count = g_strv_length(names); i <= count; i++)
        g_string_append_printf(list, "%" PRIx64 " T %s\n", REPLAY_KERNEL + i * 0x100,
                               names[i] ?: "_etext");
    return scratch_file("kallsyms", list->str);
}

struct replay *replay_new(const char *kernel_functions)
{
    struct replay *replay = g_new0(struct replay, 1);
    replay->events[0] = (struct event_kind){
        .name = format("cpu-clock"), .frequency = 1000, .is_clock = true, .tracks_time = true};
    replay->source = (struct source){.host = "db7",
                                     .target = "all CPUs",
                                     .events = replay->events,
                                     .event_count = 1,
                                     .kallsyms = write_kallsyms(kernel_functions),
                                     .machine = OWN_MACHINE,
                                     .start = REPLAY_START,
                                     .queue_size = 1 << 19,
                                     .run = run,
                                     .destroy = destroy};
    replay->batch = g_byte_array_new();
    mailbox_init(&replay->batches);
    return replay;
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
    g_autofree char *line =
        g_strdup_printf("%" PRIx64 "-%" PRIx64 " r-xp 0 0:0 0 %s", start, start + length, path);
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
        g_autoptr(GString) words = g_string_new(NULL);
        for (size_t i = 0; i < snapshot->query.key_count; i++) {
            const struct value *value = &snapshot_values(snapshot, row)[i];
            if (snapshot->query.keys[i]->numeric)
                g_string_append_printf(words, " %" PRId64, value->number);
            if (value->text)
                g_string_append_printf(words, " %s", value->text->chars);
        }
        if (g_str_equal(words->str + 1, label))
            samples += snapshot_measure(snapshot, row, snapshot->query.event)->samples;
    }
    return samples;
}
