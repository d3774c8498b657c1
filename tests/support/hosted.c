#include "tests/support/hosted.h"

#include <unistd.h>

#include "engine/formats/input.h"
#include "engine/formats/pprof.h"
#include "tests/support/testing.h"

static void (*add_samples)(struct ingest *ingest);

/* The test program stands for the process that named the source file. */
static uint32_t runtime_frame(struct stacks *stacks, const char *word)
{
    g_auto(GStrv) parts = g_strsplit_set(word, "@:", 4);
    require(g_strv_length(parts) == 4);
    struct runtime_function *function =
        runtime_function_new(parts[0], parts[1], (int)strtol(parts[2], NULL, 10), 0);
    struct process process = {.pid = getpid()};
    struct thread thread = {.process = &process, .tid = getpid()};
    uint32_t id = stacks_runtime_frame(stacks, function, (int)strtol(parts[3], NULL, 10), &thread);
    runtime_function_free(function);
    return id;
}

static uint32_t frame_for(struct stacks *stacks, const char *word)
{
    if (strchr(word, '@'))
        return runtime_frame(stacks, word);
    if (*word == '^')
        return stacks_named_frame(stacks, "[kernel]", word + 1, 1, CODE_KERNEL);
    if (*word != '~')
        return stacks_named_frame(stacks, "library", word, 1, CODE_USER);
    uint32_t id = stacks_named_frame(stacks, "interpreter", word + 1, 1, CODE_USER);
    struct frame *frame = stacks_frame(stacks, id);
    frame->is_machinery = true;
    frame->naming.failure = g_str_equal(word, "~[unknown]") ? NAME_STRIPPED : NAME_FOUND;
    return id;
}

void hosted_add(struct ingest *ingest, const char *stack, uint64_t samples)
{
    struct profile *profile = &ingest->profile;
    g_auto(GStrv) words = g_strsplit(stack, ";", -1);
    bool is_flat = g_str_equal(*words, "flat"), is_cut = g_str_equal(*words, "cut");
    struct callchain callchain = {.callers = is_cut ? STACK_CUT : 0};
    for (char **word = words + (is_flat || is_cut); *word; word++) {
        if (callchain.frame)
            callchain.callers = stacks_push(
                &profile->stacks, is_flat ? STACK_FLAT : callchain.callers, callchain.frame);
        callchain.frame = frame_for(&profile->stacks, *word);
    }
    uint32_t task = tasks_intern_named(
        &profile->tasks, &(struct named_task){1, 1, 7, 7, .name = "app", .process_name = "app"});
    cells_add(&profile->store.cells, cell_make(task, 0, 0, callchain, 0), samples,
              samples * MILLISECOND);
    profile->store.open.tallies[is_flat ? TALLY_FLAT : TALLY_STACKS] += samples;
}

static bool fill(struct source *source G_GNUC_UNUSED, struct ingest *ingest,
                 struct error *error G_GNUC_UNUSED)
{
    add_samples(ingest);
    if (!ingest->profile.store.slices->len)
        store_seal(&ingest->profile.store, SECOND);
    loader_request(&ingest->loader, true);
    return true;
}

struct replay *hosted_replay(void (*add)(struct ingest *ingest))
{
    struct replay *replay = replay_new("unused");
    add_samples = add;
    replay->source.fill = fill;
    replay->source.run = NULL;
    replay->source.is_recorded = true;
    replay->now = SECOND;
    return replay;
}

struct engine *hosted_engine(void (*add)(struct ingest *ingest))
{
    return replay_engine(hosted_replay(add),
                         (struct engine_settings){SECOND, FOREVER, .history = 0});
}

const char *hosted_save(struct engine *engine)
{
    const char *path = scratch("hosted.pb.gz");
    FILE *file = fopen(path, "w");
    require(file);
    pprof_write(file, ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE}));
    require(fclose(file) == 0);
    return path;
}

struct engine *hosted_open(const char *path)
{
    struct error error = {0};
    struct source *source = input_open(&(struct input_request){.path = path}, &error);
    check(source, "%s", error.message);
    struct engine *engine =
        engine_start(source, &(struct engine_settings){SECOND, FOREVER, .history = 0}, &error);
    check(engine, "%s", error.message);
    return test_keep(engine, (GDestroyNotify)engine_free);
}
