#include "engine/query/annotation.h"

#include "symbols/partition.h"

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
    uint32_t task;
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

/* The heaviest function in focus. Its frame is NULL if there is none. */
static struct candidate choose_function(const struct selection *selection)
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
        candidate->task = resolved.cell->task;
        candidate->weight += resolved.cell->weight;
        if (candidate->weight >= best.weight)
            best = *candidate;
    }
    table_destroy(&candidates);
    return best;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Where the frame is in its function: at an address, or for a runtime's at a line. */
static uint64_t position_of(const struct frame *frame)
{
    return frame->kind == CODE_RUNTIME && frame->lines ? (uint64_t)frame->lines->at->number
                                                       : frame->naming.address;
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
        /* The lines that make calls show how far a runtime's function reaches. */
        do {
            uint64_t position = position_of(resolved.frame);
            if (resolved.frame->naming.function == code->at.function &&
                g_hash_table_add(seen, GSIZE_TO_POINTER(position)))
                g_array_append_val(addresses, position);
        } while (code->source && resolved_to_caller(&selection->profile->stacks, &resolved));
    }
    g_array_sort(addresses, by_value);
    return addresses;
}

/* Lines count from 1. NULL for one that the file does not have. */
static struct text *source_line(const struct code *code, uint64_t line)
{
    return line && line <= code->source->len ? code->source->pdata[line - 1] : NULL;
}

/* A blank line belongs to any depth. */
static size_t indent_of(const struct text *line)
{
    return *line->chars ? strspn(line->chars, " ") : SIZE_MAX;
}

/* No runtime tells where a function ends. It goes on as long as it is indented. */
static uint64_t last_line(const struct code *code, uint64_t first, uint64_t last_seen)
{
    size_t indent = indent_of(source_line(code, first));
    uint64_t last = last_seen;
    for (uint64_t line = last + 1;
         source_line(code, line) && indent_of(source_line(code, line)) > indent; line++)
        if (*source_line(code, line)->chars)
            last = line;
    return last;
}

/* To the sorted lines that were seen, adds the rest of the function and one on either side. */
static GArray *with_whole_function(const struct code *code, const GArray *seen)
{
    uint64_t first = source_line(code, code->start) ? code->start : UINT64_MAX, last = 0;
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < seen->len; i++) {
        uint64_t line = g_array_index(seen, uint64_t, i);
        if (source_line(code, line)) {
            first = MIN(first, line);
            last = line;
        } else {
            g_array_append_val(lines, line);
        }
    }
    if (first == UINT64_MAX)
        return lines;
    last = last_line(code, first, MAX(first, last));
    for (uint64_t line = first - 1; line <= last + 1; line++)
        if (source_line(code, line))
            g_array_append_val(lines, line);
    g_array_sort(lines, by_value);
    return lines;
}

static void describe_line(struct snapshot *snapshot, size_t row, uint64_t line, uint64_t start)
{
    const struct code *code = snapshot->code;
    g_autoptr(Text) srcline = line ? text_format("%s:%" PRIu64, code->dso->chars, line)
                                   : text_format("%s:?", code->dso->chars);
    struct value *values = &snapshot->values[row * CODE_KEYS];
    snapshot->rows[row].id = line + 1;
    snapshot->rows[row].kind = CODE_RUNTIME;
    values[CODE_KEY_DSO].text = code->dso;
    values[CODE_KEY_SYMBOL].text = code->symbol;
    values[CODE_KEY_OFFSET] = (struct value){.id = line, .number = (int64_t)(line - start)};
    values[CODE_KEY_SRCLINE].text = srcline;
    values[CODE_KEY_SOURCE].text = source_line(code, line);
    values_hold(values, CODE_KEYS, 1);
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
    size_t before = PARTITION_POINT(i, snapshot->row_count, snapshot->rows[i].id <= address + 1);
    return MAX(before, 1) - 1;
}

static void build_rows(struct snapshot *snapshot, const struct selection *selection)
{
    const struct code *code = snapshot->code;
    g_autoptr(GArray) addresses = list_addresses(code, selection);
    if (code->source) {
        g_autoptr(GArray) seen = addresses;
        addresses = with_whole_function(code, seen);
    }
    size_t events = snapshot_measured_events(snapshot), count = addresses->len;
    snapshot->row_count = count;
    snapshot->rows = g_new0(struct row, count);
    snapshot->values = g_new0(struct value, count * CODE_KEYS);
    snapshot->measures = g_new0(struct measure, count * events);
    for (size_t row = 0; row < count; row++)
        (code->source ? describe_line
                      : describe_row)(snapshot, row, g_array_index(addresses, uint64_t, row),
                                      code->start ?: g_array_index(addresses, uint64_t, 0));
    FOR_EACH_SELECTED (resolved, selection) {
        if (!count || resolved.frame->naming.function != code->at.function)
            continue;
        measure_add(&snapshot->measures[row_at(snapshot, position_of(resolved.frame)) * events +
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
    struct candidate chosen = choose_function(selection);
    const struct frame *frame = chosen.frame;
    if (frame && !query->function.function) {
        query->function =
            (struct code_ref){.function = frame->naming.function, .offset = frame->offset};
        modules_identity(&profile->modules, frame->module, query->function.module);
    }
    selection->wants->function = query->function;
    selection->wants->function_task = chosen.task;
    selection->wants->function_frame =
        frame ? (uint32_t)(frame - stacks_frame(&profile->stacks, 0)) : 0;
    struct code *code = selection->input->code;
    if (code && code->at.function == query->function.function)
        snapshot->code = code_ref(code);
    if (snapshot->code && snapshot->code->caveat)
        notes_add(snapshot->notes,
                  text_new(snapshot->code->count || snapshot->code->source ? "source" : "no code"),
                  text_ref(snapshot->code->caveat), "");
    if (snapshot->code)
        build_rows(snapshot, selection);
}
