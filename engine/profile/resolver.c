#include "engine/profile/resolver.h"

#include "symbols/binary.h"
#include "symbols/kallsyms.h"

enum { MAX_OPEN_MODULES = 96 };

struct resolver {
    struct kallsyms *kallsyms;
    GHashTable *shelf;
    GQueue open; /* modules with a binary, the latest used first */
    struct text *unknown;

    struct module *module; /* the selected one, */
    enum gap trouble;      /* and why it has no binary */
    struct naming last;    /* the last function named in it */
    uint64_t last_start;
};

struct resolver *resolver_new(const char *kallsyms_path)
{
    struct resolver *resolver = g_new0(struct resolver, 1);
    resolver->kallsyms = kallsyms_new(kallsyms_path);
    resolver->shelf = binary_shelf_new();
    resolver->unknown = text_new("[unknown]");
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    kallsyms_free(resolver->kallsyms);
    g_hash_table_unref(resolver->shelf);
    naming_release(&resolver->last);
    text_unref(resolver->unknown);
    g_free(resolver);
}

void resolver_forget(struct resolver *resolver, struct module *module)
{
    if (module->binary)
        g_queue_unlink(&resolver->open, &module->recency);
    g_clear_pointer(&module->binary, binary_close);
}

void resolver_select(struct resolver *resolver, struct module *module,
                     const struct witness *witness)
{
    resolver->module = module;
    naming_release(&resolver->last);
    resolver->last = (struct naming){0};
    if (module->kind != CODE_USER)
        return;
    if (module->binary)
        g_queue_unlink(&resolver->open, &module->recency);
    else
        module->binary = binary_open(resolver->shelf, &module->origin, witness, &resolver->trouble);
    if (!module->binary)
        return;
    module->recency.data = module;
    g_queue_push_head_link(&resolver->open, &module->recency);
    if (resolver->open.length > MAX_OPEN_MODULES)
        resolver_forget(resolver, g_queue_peek_tail(&resolver->open));
}

static enum gap find(struct resolver *resolver, uint64_t offset, struct symbol *symbol)
{
    struct module *module = resolver->module;
    switch (module->kind) {
    case CODE_USER:
        return module->binary ? binary_find(module->binary, offset, symbol) : resolver->trouble;
    case CODE_KERNEL:
        return kallsyms_find(resolver->kallsyms, offset, symbol);
    case CODE_JIT:
        return GAP_GENERATED;
    default:
        return GAP_UNMAPPED;
    }
}

/* Each architecture and cpuidle driver waits in a function of its own, named in one of these ways.
 */
static bool is_idle_loop(const char *name)
{
    return strstr(name, "idle") || strstr(name, "_halt") || strstr(name, "mwait") ||
           strstr(name, "_sched_op") || strstr(name, "cpu_suspend");
}

struct naming resolver_name(struct resolver *resolver, uint64_t offset)
{
    const struct module *module = resolver->module;
    struct symbol symbol = {0};
    enum gap gap = find(resolver, offset, &symbol);
    if (gap != GAP_NONE)
        return (struct naming){text_ref(module->name), text_ref(resolver->unknown),
                               .gap = (uint8_t)gap, .is_idle = module->kind == CODE_KERNEL};
    if (!resolver->last.symbol || symbol.start != resolver->last_start) {
        g_autofree char *name = symbol_demangle(symbol.name);
        naming_release(&resolver->last);
        resolver->last_start = symbol.start;
        resolver->last = (struct naming){
            .dso = symbol.module ? text_new(symbol.module) : text_ref(module->name),
            .symbol = text_new(name),
            .is_idle = module->kind == CODE_KERNEL && is_idle_loop(name),
        };
    }
    text_ref(resolver->last.dso);
    text_ref(resolver->last.symbol);
    return resolver->last;
}
