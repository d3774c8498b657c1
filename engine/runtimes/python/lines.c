#include "engine/runtimes/python/lines.h"

#include <stdbool.h>

#include "engine/runtimes/python/walk.h"
#include "symbols/partition.h"

static void add_span(GArray *spans, uint64_t end, int64_t line)
{
    struct python_span span = {.end = (uint32_t)MIN(end, PYTHON_NO_INSTRUCTION),
                               .line = line > 0 && line <= INT32_MAX ? (int32_t)line : 0};
    struct python_span *last =
        spans->len ? &g_array_index(spans, struct python_span, spans->len - 1) : NULL;
    if (last && last->line == span.line)
        last->end = span.end;
    else if (span.end > (last ? last->end : 0))
        g_array_append_val(spans, span);
}

/* 3.9 has pairs of steps, in bytes and in lines, that lead to where a line starts. */
static void decode_steps(GArray *spans, const uint8_t *table, size_t size, int64_t line)
{
    uint64_t offset = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        offset += table[i];
        add_span(spans, (offset + 1) / 2, line);
        line += (int8_t)table[i + 1];
    }
    add_span(spans, PYTHON_NO_INSTRUCTION, line);
}

/* 3.10 has pairs of a range's size in bytes and the step to its line. */
static void decode_ranges(GArray *spans, const uint8_t *table, size_t size, int64_t line)
{
    uint64_t offset = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        bool has_line = (int8_t)table[i + 1] != INT8_MIN;
        offset += table[i];
        line += has_line ? (int8_t)table[i + 1] : 0;
        add_span(spans, (offset + 1) / 2, has_line ? line : 0);
    }
}

/* Six bits to a byte, the lowest first, and the sign in the lowest of all. */
static int64_t read_signed(const uint8_t *bytes, size_t size)
{
    enum { MOST_BYTES = 6, BITS = 6, HAS_MORE = 1 << BITS };
    int64_t value = 0;
    for (size_t i = 0; i < MIN(size, MOST_BYTES); i++) {
        value |= (int64_t)(bytes[i] % HAS_MORE) << (BITS * i);
        if (!(bytes[i] & HAS_MORE))
            break;
    }
    return value % 2 ? -(value / 2) : value / 2;
}

/* From 3.11 only an entry's first byte has the top bit. It gives the entry's form and length. */
static void decode_locations(GArray *spans, const uint8_t *table, size_t size, int64_t line)
{
    enum { STARTS_ENTRY = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
    uint64_t end = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & STARTS_ENTRY))
            continue;
        int form = table[i] >> 3 & 15;
        if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        else if (form >= NO_COLUMNS && form < NO_LOCATION)
            line += read_signed(table + i + 1, size - i - 1);
        end += (table[i] & 7U) + 1;
        add_span(spans, end, form == NO_LOCATION ? 0 : line);
    }
}

GArray *python_lines_decode(const uint8_t *table, size_t size, unsigned minor, int first_line)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct python_span));
    if (minor == 9)
        decode_steps(spans, table, size, first_line);
    else if (minor == 10)
        decode_ranges(spans, table, size, first_line);
    else
        decode_locations(spans, table, size, first_line);
    return spans;
}

int python_lines_find(const GArray *spans, uint32_t instruction)
{
    size_t before = PARTITION_POINT(i, spans->len,
                                    g_array_index(spans, struct python_span, i).end <= instruction);
    return before < spans->len ? g_array_index(spans, struct python_span, before).line : 0;
}
