#include "engine/names/unwinder.h"

#include "engine/base/clock.h"
#include "symbols/unwind_table.h"

#define TABLE_PATIENCE (100 * MILLISECOND)

struct table_job {
    struct job job;
    struct unwinder *unwinder;
    struct module *module;
    struct process_ref process_ref;
    struct unwind_table *table;
};

void unwinder_init(struct unwinder *unwinder, struct stacks *stacks)
{
    *unwinder = (struct unwinder){.stacks = stacks,
                                  .loading = g_ptr_array_new(),
                                  .recent = g_new0(struct recent_rule, RECENT_RULES)};
    mailbox_init(&unwinder->done);
    unwinder->worker = worker_new("viewer-unwind", &unwinder->done);
    table_init(&unwinder->rules, sizeof(struct rule), sizeof(struct rule));
}

bool unwinder_destroy(struct unwinder *unwinder)
{
    if (!worker_stop(unwinder->worker))
        return false;
    jobs_finish(&unwinder->done);
    mailbox_destroy(&unwinder->done, NULL);
    table_destroy(&unwinder->rules);
    g_ptr_array_unref(unwinder->loading);
    helper_note_destroy(&unwinder->helper_note);
    g_free(unwinder->recent);
    return true;
}

static void load_table(struct job *base)
{
    struct table_job *job = (struct table_job *)base;
    job->table = unwind_table_load(&job->module->origin, &job->process_ref);
}

static void keep_table(struct job *base)
{
    struct table_job *job = (struct table_job *)base;
    job->module->unwind_table = job->table;
    g_autofree char *what = g_strconcat("the unwind tables of ", job->module->name->chars, NULL);
    helper_note_keep(&job->unwinder->helper_note, unwind_table_trouble(job->table), what,
                     "some stacks are cut");
    g_ptr_array_remove_fast(job->unwinder->loading, job->module);
    g_free(job);
}

/* Each process gets one try at a file that others could not lead to. */
static void await_table(const struct rule_lookup *lookup, struct module *module,
                        const struct mapping *mapping)
{
    struct unwinder *unwinder = lookup->unwinder;
    const struct thread *thread = lookup->thread;
    if (module->unwind_tried_by >= thread->process->serial ||
        g_ptr_array_find(unwinder->loading, module, NULL))
        return;
    module->unwind_tried_by = thread->process->serial;
    /* Behind a file that is already slow, waiting would be in vain. */
    uint64_t deadline = thread->process->is_recorded ? FOREVER
                        : unwinder->loading->len     ? 0
                                                     : clock_now() + TABLE_PATIENCE;
    struct table_job *job = g_new(struct table_job, 1);
    *job = (struct table_job){
        {load_table, keep_table}, unwinder, module, thread_process_ref(thread, mapping), NULL};
    g_ptr_array_add(unwinder->loading, module);
    worker_submit(unwinder->worker, &job->job);
    while (unwinder->loading->len && jobs_finish_next(&unwinder->done, deadline)) {
    }
}

/* The rule's id, or 0 when the file's table is not there. */
static uint32_t rule_in(const struct rule_lookup *lookup, const struct mapping *mapping,
                        uint64_t address)
{
    struct unwinder *unwinder = lookup->unwinder;
    struct stacks *stacks = unwinder->stacks;
    struct frame_key key = frame_key_in(mapping, address);
    struct frame *frame =
        stacks_frame(stacks, stacks_intern_frame(stacks, &key, lookup->thread, mapping));
    if (!frame->rule) {
        struct module *module = modules_at(stacks->modules, mapping->module);
        if (!module->unwind_table)
            await_table(lookup, module, mapping);
        if (!module->unwind_table)
            return 0;
        struct rule rule = unwind_table_rule(module->unwind_table, key.offset);
        frame->rule = table_intern(&unwinder->rules, &rule, sizeof rule);
    }
    return frame->rule;
}

const struct rule *unwinder_rule_at(void *context, uint64_t address)
{
    static const struct rule none;
    /* Without its table, following a function's frame pointer would be a guess. */
    static const struct rule stop = {.cfa.base = BASE_UNKNOWN, .kind = RULE_CALL};
    struct rule_lookup *lookup = context;
    struct unwinder *unwinder = lookup->unwinder;
    struct maps *maps = lookup->thread->process->maps;
    uint64_t version = maps->version & LOW_BITS(RECENT_VERSION_BITS);
    struct recent_rule *recent =
        &unwinder->recent[(address ^ address >> 14 ^ version * 97) % RECENT_RULES];
    if (recent->address == address && recent->maps_version == version)
        return table_at(&unwinder->rules, recent->rule);
    const struct mapping *mapping = maps_find(maps, address);
    if (!mapping)
        return NULL;
    uint32_t id = mapping->module == MODULE_ANONYMOUS ? table_add(&unwinder->rules, &none)
                                                      : rule_in(lookup, mapping, address);
    lookup->lacked_table |= !id;
    if (!id)
        return &stop;
    if (id <= LOW_BITS(RECENT_RULE_BITS))
        *recent = (struct recent_rule){address, version & LOW_BITS(RECENT_VERSION_BITS),
                                       id & LOW_BITS(RECENT_RULE_BITS)};
    return table_at(&unwinder->rules, id);
}

bool unwinder_is_same_function(struct rule_lookup *lookup, uint64_t a, uint64_t b)
{
    struct maps *maps = lookup->thread->process->maps;
    const struct mapping *mapping = maps_find(maps, a);
    if (mapping != maps_find(maps, b))
        return false;
    if (!mapping || mapping->module == MODULE_ANONYMOUS)
        return addresses_are_near(a, b);
    struct module *module = modules_at(lookup->unwinder->stacks->modules, mapping->module);
    if (!module->unwind_table)
        await_table(lookup, module, mapping);
    uint64_t first = unwind_table_function(module->unwind_table, frame_key_in(mapping, a).offset);
    uint64_t second = unwind_table_function(module->unwind_table, frame_key_in(mapping, b).offset);
    return first || second ? first == second : addresses_are_near(a, b);
}

void unwinder_add_notes(const struct unwinder *unwinder, GArray *notes)
{
    helper_note_add(&unwinder->helper_note, "no unwind tables", notes);
}

void unwinder_sweep(struct unwinder *unwinder, bool *used_modules)
{
    for (size_t i = 0; i < unwinder->loading->len; i++)
        used_modules[((const struct module *)unwinder->loading->pdata[i])->id] = true;
    bool *keep = g_new0(bool, unwinder->rules.limit);
    for (uint32_t id = 1; id < unwinder->stacks->frames.limit; id++)
        keep[stacks_frame(unwinder->stacks, id)->rule] = true;
    table_sweep(&unwinder->rules, keep, NULL);
    memset(unwinder->recent, 0, RECENT_RULES * sizeof *unwinder->recent);
    g_free(keep);
}
