/* Gives meaning to what the walker has collected. */
#include "engine/runtimes/python/python.h"

#include <python.bpf.h>
#include <string.h>

#include "engine/base/clock.h"
#include "engine/runtimes/python/codes.h"
#include "engine/runtimes/python/lines.h"
#include "engine/runtimes/python/machinery.h"
#include "engine/runtimes/python/places.h"
#include "engine/runtimes/python/sleepers.h"

/* For so long, a function that was seen to run during a collection is not taken to start one. */
#define FINALIZER_MEMORY SECOND

/* What the processes of one file share. */
struct shared {
    struct python_build build;
    struct python_codes *codes;
    struct walk *reader; /* for the process that has the present sample */
    struct runtime_function *unknown, *collector, *gil_wait;
};

struct python {
    const struct shared *shared;
    uint64_t bias;
    struct python_layout layout;
    struct python_sleepers sleepers;
};

/* The items of a walk. */
struct items {
    const uint64_t *words;
    size_t count;
};

static enum python_item kind_at(struct items items, size_t index)
{
    return (enum python_item)(items.words[2 * index] >> PYTHON_KIND_SHIFT);
}

static uint64_t address_at(struct items items, size_t index)
{
    return items.words[2 * index] & PYTHON_ADDRESS_MASK;
}

static uint64_t value_at(struct items items, size_t index)
{
    return items.words[2 * index + 1];
}

static void *examine(const struct elf_file *file, struct error *error)
{
    struct python_build build;
    if (!python_build_read(file, &build, error))
        return NULL;
    struct shared *shared = g_new(struct shared, 1);
    *shared = (struct shared){
        .build = build,
        .codes = python_codes_new(),
        .reader = g_new0(struct walk, 1),
        .unknown = runtime_function_new("[unknown]", "[python]", 0, 0),
        .collector = runtime_function_new("[garbage collector]", "[python]", 0, 0),
        .gil_wait = runtime_function_new("[waiting for the GIL]", "[python]", 0, 0),
    };
    return shared;
}

static void free_build(void *build)
{
    struct shared *shared = build;
    python_codes_free(shared->codes);
    g_free(shared->reader);
    runtime_function_free(shared->unknown);
    runtime_function_free(shared->collector);
    runtime_function_free(shared->gil_wait);
    g_free(shared);
}

static void *attach(const void *build, uint64_t bias, struct walk_settings *settings)
{
    const struct shared *shared = build;
    struct python *python = g_new(struct python, 1);
    *python = (struct python){.shared = shared, .bias = bias, .layout = shared->build.layout};
    python->layout.interpreters += bias;
    python->layout.loop = shared->build.loop.start + bias;
    if (python->layout.gil)
        python->layout.gil += bias;
    memcpy(settings->words, &python->layout, sizeof python->layout);
    return python;
}

static void detach(void *instance)
{
    struct python *python = instance;
    python_sleepers_destroy(&python->sleepers);
    g_free(python);
}

static struct known_code *code_at(const struct python *python, struct items items, size_t index)
{
    return python_codes_find(python->shared->codes, python->shared->reader,
                             address_at(items, index),
                             value_at(items, index) >> PYTHON_COOKIE_SHIFT);
}

/*
 * Whether the collector itself is at work, and not Python code that it has called. Such code gives
 * itself away by its name, or by samples in the interpreter loop.
 */
static bool collects(const struct python *python, const struct runtime_sample *sample,
                     struct items items)
{
    if (!(value_at(items, 0) & PYTHON_MAY_COLLECT))
        return false;
    if (python->layout.gc_frame)
        return true;
    uint64_t pc = sample->native->addresses[0];
    bool is_in_loop = python_is_in_loop(&python->shared->build, pc - python->bias);
    /* There the innermost frame is still that of the function which started the collection. */
    bool is_in_prologue = pc - python->layout.loop < PYTHON_PROLOGUE_SIZE;
    bool is_innermost = true;
    for (size_t i = 0; i < items.count; i++) {
        struct known_code *code =
            kind_at(items, i) == PYTHON_FRAME ? code_at(python, items, i) : NULL;
        if (!code)
            continue;
        if (is_innermost && is_in_loop && !is_in_prologue)
            code->ran_in_collection_at = sample->time;
        if (code->is_finalizer || (is_innermost && code->ran_in_collection_at &&
                                   sample->time - code->ran_in_collection_at < FINALIZER_MEMORY))
            return false;
        is_innermost = false;
    }
    return !is_in_loop;
}

/* Runs without frames count too, but not the entry that ends each chain from 3.15. */
static size_t count_runs(const struct python *python, struct items items)
{
    size_t runs = 0, chains = 0;
    for (size_t i = 0; i < items.count; i++) {
        runs += kind_at(items, i) == PYTHON_ENTRY;
        chains += kind_at(items, i) == PYTHON_END;
    }
    return python->layout.minor >= 15 && runs > chains ? runs - chains : runs;
}

static void place_frames(struct runtime_frames *frames, size_t first, size_t callees)
{
    for (size_t i = first; i < frames->count; i++)
        frames->at[i].callees = (uint32_t)callees;
}

/* Returns whether any of them has a name. */
static bool add_frames(const struct python *python, struct items items,
                       struct python_places *places, struct runtime_frames *frames)
{
    bool has_name = false;
    size_t run = frames->count;
    for (size_t i = 0; i < items.count; i++) {
        if (kind_at(items, i) == PYTHON_ENTRY) {
            /* The entry that ends a chain of 3.15 is on the heap, and no call has it. */
            if (run < frames->count || i + 1 == items.count || kind_at(items, i + 1) != PYTHON_END)
                place_frames(frames, run, python_place_run(places, address_at(items, i)));
            run = frames->count;
        } else if (kind_at(items, i) == PYTHON_FRAME) {
            const struct known_code *code = code_at(python, items, i);
            uint32_t instruction = value_at(items, i) & PYTHON_NO_INSTRUCTION;
            has_name |= code != NULL;
            if (!runtime_frames_add(frames, code ? code->function : python->shared->unknown,
                                    code ? python_lines_find(code->spans, instruction) : 0, 0))
                break;
        }
    }
    if (run < frames->count)
        place_frames(frames, run, python_place_run(places, 0));
    return has_name;
}

static bool has_loop(const struct python *python, const struct trace *native)
{
    for (size_t i = 0; i < native->count; i++)
        if (python_is_in_loop(&python->shared->build, native->addresses[i] - python->bias))
            return true;
    return false;
}

static void list_frames(void *instance, const struct runtime_sample *sample,
                        struct runtime_frames *frames)
{
    struct python *python = instance;
    const struct shared *shared = python->shared;
    struct walk *reader = shared->reader;
    memcpy(reader->settings.words, &python->layout, sizeof python->layout);
    reader->memory = sample->memory;
    struct items items = {sample->walk, sample->walk ? sample->walk_count / 2 : 0};
    if (sample->was_found_asleep &&
        python_walk_sleeper(&python->sleepers, sample, has_loop(python, sample->native), reader))
        items = (struct items){reader->words, reader->count / 2};
    if (!items.count || kind_at(items, 0) != PYTHON_THREAD)
        return;
    python_codes_trim(shared->codes);

    bool is_whole = kind_at(items, items.count - 1) == PYTHON_END;
    struct python_places places = {.build = &shared->build,
                                   .bias = python->bias,
                                   .native = sample->native,
                                   .runs = is_whole ? count_runs(python, items) : 0};
    if (sample->is_off_cpu && value_at(items, 0) & PYTHON_WANTS_GIL)
        runtime_frames_add(frames, shared->gil_wait, 0, 0);
    else if (collects(python, sample, items))
        runtime_frames_add(frames, shared->collector, 0, python_place_innermost(&places));
    bool has_label = frames->count > 0;
    if (!add_frames(python, items, &places, frames) && !has_label)
        frames->count = 0;
    frames->is_cut |= sample->wants_callers && !is_whole;
}

static const char *const file_names[] = {"python", "python[23]*", "libpython[23]*",
                                         "platform-python*", NULL};

const struct runtime_type python_runtime = {
    .name = "Python",
    .file_names = file_names,
    .telltale = "_PyEval_EvalFrame",
    .walker = &python_walker,
    .run_walker = python_run_walker,
    .is_machinery = python_is_machinery,
    .examine = examine,
    .free_build = free_build,
    .attach = attach,
    .detach = detach,
    .list_frames = list_frames,
};
