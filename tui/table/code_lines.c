#include "tui/table/code_lines.h"

#include <inttypes.h>

bool code_row_starts_line(const struct snapshot *snapshot, size_t row)
{
    const struct instruction *at = snapshot->code->instructions + row;
    return snapshot->code->count && at->line.srcline && (!row || at->line.id != at[-1].line.id);
}

char *code_row_source(const struct snapshot *snapshot, size_t row)
{
    const struct instruction *at = &snapshot->code->instructions[row];
    GString *text = g_string_new(at->line.srcline->chars);
    if (at->source)
        g_string_append_printf(text, "  %s", at->source->chars);
    if (at->line.inlined)
        g_string_append_printf(text, "  [inlined %s]", at->line.inlined->chars);
    return g_string_free(text, FALSE);
}

char *code_row_instruction(const struct snapshot *snapshot, size_t row)
{
    const struct code *code = snapshot->code;
    const struct text *source = snapshot_values(snapshot, row)[CODE_KEY_SOURCE].text;
    if (code->source)
        return g_strdup(source ? source->chars : "");
    if (!code->count)
        return g_strdup_printf("+0x%" PRIx64,
                               snapshot_values(snapshot, row)[CODE_KEY_OFFSET].number);
    const struct instruction *at = &code->instructions[row];
    const char *text = at->text->chars, *target = strrchr(text, ' ');
    if (at->callee && target)
        return g_strdup_printf("%.*s %s", (int)(target - text), text, at->callee->chars);
    return g_strdup(text);
}

const char *code_row_address(const struct snapshot *snapshot, size_t row)
{
    const struct value *values = snapshot_values(snapshot, row);
    if (snapshot->code->source)
        return (strrchr(values[CODE_KEY_SRCLINE].text->chars, ':') ?: ":?") + 1;
    return values[CODE_KEY_ADDRESS].text->chars + strlen("0x");
}
