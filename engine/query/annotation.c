#include "engine/query/annotation.h"

#include <inttypes.h>

static const struct key code_keys[CODE_KEYS] = {
    [CODE_KEY_DSO] = {.name = "dso"},
    [CODE_KEY_SYMBOL] = {.name = "symbol"},
    [CODE_KEY_OFFSET] = {.name = "offset", .numeric = true},
    [CODE_KEY_ADDRESS] = {.name = "address"},
    [CODE_KEY_INSTRUCTION] = {.name = "instruction"},
    [CODE_KEY_CALLEE] = {.name = "callee"},
    [CODE_KEY_SRCLINE] = {.name = "srcline"},
    [CODE_KEY_SOURCE] = {.name = "source"},
};

struct candidate {
    uint64_t function, weight;
    const struct frame *frame;
};

/* A C++ function may be named without its parameters. */
static bool has_name(const struct frame *frame, const char *name)
{
    const char *symbol = frame->naming.symbol->chars;
    return g_str_has_prefix(symbol, name) && (!symbol[strlen(name)] || symbol[strlen(name)] == '(');
}

static bool is_in_focus(const struct selection *selection, const struct resolved_cell *resolved)
{
    const struct query *query = selection->query;
    if (query->function.function)
        return resolved->frame->naming.function == query->function.function;
    return query->function_name ? has_name(resolved->frame, query->function_name)
                                : selection_in_focus(selection, resolved);
}

/* Moves the resolved cell out through its inlined functions and callers until it is in focus. */
static bool find_focus(const struct selection *selection, struct resolved_cell *resolved)
{
    do {
        const struct frame *frame = resolved->frame;
        bool has_code = frame->named && (frame->naming.address || frame->module != MODULE_NAMED);
        size_t levels = has_code ? frame_level_count(frame) : 0;
        for (resolved->level = 0; resolved->level < levels; resolved->level++)
            if (is_in_focus(selection, resolved))
                return true;
    } while (resolved_to_caller(&selection->profile->stacks, resolved));
    return false;
}

/* A frame of the heaviest function in focus, or NULL. */
static const struct frame *choose_function(const struct selection *selection)
{
    struct table candidates;
    table_init(&candidates, sizeof(uint64_t), sizeof(struct candidate));
    struct candidate best = {0};
    FOR_EACH_SELECTED (resolved, selection) {
        if (!find_focus(selection, &resolved))
            continue;
        struct candidate *candidate =
            table_entry(&candidates, &resolved.frame->naming.function, sizeof(uint64_t));
        candidate->frame = resolved.frame;
        candidate->weight += resolved.cell->weight;
        if (candidate->weight >= best.weight)
            best = *candidate;
    }
    table_destroy(&candidates);
    return best.frame;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Those of the instructions or, where there are none, those that were sampled. */
static GArray *list_addresses(const struct code *code, const struct selection *selection)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < code->count; i++)
        g_array_append_val(addresses, code->instructions[i].address);
    if (code->count)
        return addresses;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_SELECTED (resolved, selection) {
        const struct naming *naming = &resolved.frame->naming;
        if (naming->function == code->at.function &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(naming->address)))
            g_array_append_val(addresses, naming->address);
    }
    g_array_sort(addresses, by_value);
    return addresses;
}

static void describe_row(struct snapshot *snapshot, size_t row, uint64_t address, uint64_t start)
{
    static const struct instruction none;
    const struct code *code = snapshot->code;
    const struct instruction *instruction = code->count ? &code->instructions[row] : &none;
    g_autoptr(Text) hex = text_format("0x%" PRIx64, address);
    struct value *values = &snapshot->values[row * CODE_KEYS];
    snapshot->rows[row].id = address + 1;
    values[CODE_KEY_DSO].text = code->dso;
    values[CODE_KEY_SYMBOL].text = code->symbol;
    values[CODE_KEY_OFFSET] = (struct value){.id = address, .number = (int64_t)(address - start)};
    values[CODE_KEY_ADDRESS].text = hex;
    values[CODE_KEY_INSTRUCTION].text = instruction->text;
    values[CODE_KEY_CALLEE].text = instruction->callee;
    values[CODE_KEY_SRCLINE].text = instruction->line.srcline;
    values[CODE_KEY_SOURCE].text = instruction->source;
    values_hold(values, CODE_KEYS, 1);
}

/* The last row at or before the address. */
static size_t row_at(const struct snapshot *snapshot, uint64_t address)
{
    size_t low = 0;
    for (size_t high = snapshot->row_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (snapshot->rows[middle].id <= address + 1)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void build_rows(struct snapshot *snapshot, const struct selection *selection)
{
    const struct code *code = snapshot->code;
    g_autoptr(GArray) addresses = list_addresses(code, selection);
    size_t events = snapshot->source->event_count, count = addresses->len;
    snapshot->row_count = count;
    snapshot->rows = g_new0(struct row, count);
    snapshot->values = g_new0(struct value, count * CODE_KEYS);
    snapshot->measures = g_new0(struct measure, count * events);
    for (size_t row = 0; row < count; row++)
        describe_row(snapshot, row, g_array_index(addresses, uint64_t, row),
                     code->start ?: g_array_index(addresses, uint64_t, 0));
    FOR_EACH_SELECTED (resolved, selection) {
        if (!count || resolved.frame->naming.function != code->at.function)
            continue;
        measure_add(&snapshot->measures[row_at(snapshot, resolved.frame->naming.address) * events +
                                        resolved.cell->event],
                    resolved.cell);
        measure_add(&snapshot->totals[resolved.cell->event], resolved.cell);
    }
}

void annotation_build(struct snapshot *snapshot, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct query *query = &snapshot->query;
    query->key_count = CODE_KEYS;
    for (size_t i = 0; i < CODE_KEYS; i++)
        query->keys[i] = &code_keys[i];
    const struct frame *frame = choose_function(selection);
    if (frame && !query->function.function) {
        query->function =
            (struct code_ref){.function = frame->naming.function, .offset = frame->offset};
        modules_identity(&profile->modules, frame->module, query->function.module);
    }
    selection->wants->function = query->function;
    selection->wants->function_frame =
        frame ? (uint32_t)(frame - stacks_frame(&profile->stacks, 0)) : 0;
    struct code *code = selection->input->code;
    if (code && code->at.function == query->function.function)
        snapshot->code = code_ref(code);
    if (snapshot->code && snapshot->code->caveat)
        notes_add(snapshot->notes, text_new(snapshot->code->count ? "source" : "no code"),
                  text_ref(snapshot->code->caveat), "");
    if (snapshot->code)
        build_rows(snapshot, selection);
}
