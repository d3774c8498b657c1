#include "engine/runtimes/hotspot/hotspot.h"

#include "engine/runtimes/hotspot/callers.h"
#include "engine/runtimes/hotspot/unloading.h"

#define START_RETRY (20 * MILLISECOND)

/* A frame of generated code that the unwinder has passed in the present sample. */
struct passed_frame {
    uint64_t address, sp; /* as the trace has them */
    struct activation activation;
};

struct hotspot {
    const struct jvm_build *build;
    uint64_t bias;
    bool is_ready;
    uint64_t next_try;
    struct error error;
    struct pcs pcs;
    GArray *passed;
    struct runtime_function *unknown;
};

/* Whether a word of the symbol starts with the prefix. A capital must follow one of one letter. */
static bool has_word(const char *symbol, const char *prefix)
{
    for (const char *at = symbol; (at = strstr(at, prefix)); at++)
        if ((at == symbol || at[-1] == ' ') &&
            (prefix[1] || (g_ascii_isupper(at[1]) && g_ascii_islower(at[2]))))
            return true;
    return false;
}

/* Java's own threads do a part of the collector's work: barriers, new buffers, and waits for it. */
static bool is_machinery(const char *symbol)
{
    static const char *const collectors[] = {
        "G1",        "Shenandoah",   "Z",        "X",        "PS",         "ParallelScavenge",
        "ParNew",    "CMS",          "DefNew",   "Tenured",  "SerialHeap", "GenCollected",
        "CardTable", "SATB",         "PtrQueue", "GCLocker", "HeapRegion", "OtherRegionsTable",
        "DirtyCard", "OopOopIterate"};
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(collectors); i++)
        if (has_word(symbol, collectors[i]))
            return false;
    return true;
}

static void *examine(const struct elf_file *file, struct error *error)
{
    return jvm_build_new(file, error);
}

static void free_build(void *build)
{
    jvm_build_free(build);
}

static void *attach(const void *build, uint64_t bias, struct walk_settings *settings)
{
    (void)settings;
    struct hotspot *hotspot = g_new0(struct hotspot, 1);
    hotspot->build = build;
    hotspot->bias = bias;
    hotspot->passed = g_array_new(FALSE, FALSE, sizeof(struct passed_frame));
    hotspot->unknown = runtime_function_new("[unknown]", "[java]", 0, 0);
    pcs_init(&hotspot->pcs, OWN_MACHINE == EM_AARCH64 ? &cpu_arm64 : &cpu_x86_64);
    return hotspot;
}

static void detach(void *instance)
{
    struct hotspot *hotspot = instance;
    pcs_destroy(&hotspot->pcs);
    runtime_function_free(hotspot->unknown);
    g_array_unref(hotspot->passed);
    g_free(hotspot);
}

static const struct error *trouble(const void *instance)
{
    const struct hotspot *hotspot = instance;
    return *hotspot->error.message ? &hotspot->error : NULL;
}

/* Turns to a sample. False if the JVM has not started, or cannot be read. */
static bool prepare(struct hotspot *hotspot, const struct runtime_sample *sample)
{
    struct jvm *jvm = &hotspot->pcs.jvm;
    jvm->sample = sample;
    if (sample->time > jvm->newest_met_at)
        jvm->settled_compile_id = jvm->newest_compile_id;
    if (!hotspot->passed->len) {
        pcs_trim(&hotspot->pcs);
        unloading_check(jvm);
    }
    if (hotspot->is_ready || trouble(hotspot) || sample->time < hotspot->next_try)
        return hotspot->is_ready;
    hotspot->is_ready =
        layout_read(&jvm->layout, hotspot->build, hotspot->bias, sample->memory, &hotspot->error) &&
        blobs_locate(&hotspot->pcs.blobs, jvm);
    if (hotspot->is_ready)
        unloading_locate(jvm);
    hotspot->next_try = sample->time + START_RETRY;
    return hotspot->is_ready;
}

static bool shows_frames(const struct activation *activation)
{
    return activation->compiled || activation->is_interpreted || activation->is_doubtful;
}

static void amend_rule(void *instance, const struct runtime_sample *sample,
                       const struct frame_state *frame, struct rule *rule)
{
    struct hotspot *hotspot = instance;
    struct pcs *pcs = &hotspot->pcs;
    const struct machine *machine = sample->stack->machine;
    if (machine->elf != OWN_MACHINE || !prepare(hotspot, sample))
        return;
    if (!blobs_span(&pcs->blobs, frame->pc)) {
        if (sample->was_found_asleep && !frame->fp && rule->kind == RULE_CALL &&
            rule->cfa.base == machine->fp && pcs->cpu->size_of_locals)
            callers_recover_pointer(pcs, frame, rule);
        return;
    }
    struct passed_frame passed = {frame->pc - !frame->was_interrupted, frame->sp,
                                  callers_unwind(pcs, frame, rule)};
    g_array_append_val(hotspot->passed, passed);
    if (!sample->wants_callers && shows_frames(&passed.activation))
        *rule = rule_dead_end();
}

/* For a frame of which only the address is known. */
static struct activation activation_at(struct pcs *pcs, uint64_t address, bool is_innermost)
{
    struct pc_info *info = pcs_find(pcs, address + !is_innermost, is_innermost);
    if (!info || blobs_is_interpreter(&pcs->blobs, address))
        return (struct activation){.is_doubtful = true};
    const struct blob *blob = info->blob;
    if (blob->kind != BLOB_COMPILED)
        return (struct activation){0};
    bool is_doubtful = !is_innermost && (!info->can_be_returned_to || info->pc >= blob->stubs);
    return (struct activation){.compiled = info, .is_doubtful = is_doubtful};
}

/* Returns whether any of the frames has a name. */
static bool add_frames(struct hotspot *hotspot, const struct activation *activation, size_t callees,
                       struct runtime_frames *frames)
{
    const struct java_frame *found = &activation->interpreted;
    size_t count = found->function != NULL;
    if (activation->compiled && !activation->is_doubtful) {
        pcs_name(&hotspot->pcs, activation->compiled);
        found = activation->compiled->frames;
        bool is_doubtful = hotspot->pcs.jvm.sample->time < activation->compiled->doubtful_before;
        count = is_doubtful ? 0 : activation->compiled->frame_count;
    }
    for (size_t i = 0; i < count; i++)
        runtime_frames_add(frames, found[i].function, found[i].line, callees);
    if (!count && shows_frames(activation))
        runtime_frames_add(frames, hotspot->unknown, 0, callees);
    return count > 0;
}

static void list_generated(struct hotspot *hotspot, const struct trace *native,
                           struct runtime_frames *frames)
{
    struct pcs *pcs = &hotspot->pcs;
    const GArray *passed = hotspot->passed;
    bool has_name = false;
    for (size_t i = 0, next = 0; i < native->count && !frames->is_cut; i++) {
        uint64_t address = native->addresses[i], sp = native->stack_pointers[i];
        if (!blobs_span(&pcs->blobs, address))
            continue;
        /* A precise event takes frames off the trace, and changes the address of the first. */
        while (next < passed->len && g_array_index(passed, struct passed_frame, next).sp < sp)
            next++;
        const struct passed_frame *frame =
            next < passed->len ? &g_array_index(passed, struct passed_frame, next) : NULL;
        bool was_passed =
            frame && frame->sp == sp &&
            (frame->address == address ||
             (frame->activation.is_interpreted && blobs_is_interpreter(&pcs->blobs, address)));
        next += was_passed;
        struct activation activation =
            was_passed ? frame->activation : activation_at(pcs, address, i == 0);
        has_name |= add_frames(hotspot, &activation, i + 1, frames);
        /* A stub that no Java code has called counts as a part of the method that it calls. */
        bool is_outer_stub = address + 1 == pcs->blobs.call_stub_return ||
                             (i + 1 == native->count && !shows_frames(&activation));
        if (is_outer_stub && frames->count && !frames->is_cut)
            frames->at[frames->count - 1].callees = (uint32_t)i + 1;
        /* The kernel's chain of frame pointers skips compiled frames, which keep none. */
        if (!sp && i + 1 < native->count && !pcs->jvm.layout.keeps_frame_pointers)
            frames->is_cut = true;
    }
    if (!has_name)
        frames->count = 0;
}

static void list_frames(void *instance, const struct runtime_sample *sample,
                        struct runtime_frames *frames)
{
    struct hotspot *hotspot = instance;
    if (prepare(hotspot, sample))
        list_generated(hotspot, sample->native, frames);
    g_array_set_size(hotspot->passed, 0);
}

const struct runtime_type hotspot_runtime = {
    .name = "Java",
    .file_names = (const char *const[]){"libjvm.so", NULL},
    .reads_stacks = true,
    .generates_code = true,
    .is_machinery = is_machinery,
    .examine = examine,
    .free_build = free_build,
    .attach = attach,
    .detach = detach,
    .trouble = trouble,
    .amend_rule = amend_rule,
    .list_frames = list_frames,
};
