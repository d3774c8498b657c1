#include "tests/support/answers.h"

#include <inttypes.h>

#include "tests/support/testing.h"

static const struct key *field_key(const struct source *source, const char *name)
{
    const struct field *field = source->kinds ? kinds_field(source->kinds, name) : NULL;
    check(field, "there is no key or field called %s", name);
    struct key key = key_for_field(field);
    return test_keep(g_memdup2(&key, sizeof key), g_free);
}

struct query query_by(const struct source *source, const char *keys)
{
    struct query query = {0};
    g_auto(GStrv) names = g_strsplit(keys, ",", MAX_KEYS);
    for (char **name = names; *name; name++)
        query.keys[query.key_count++] = key_named(*name) ?: field_key(source, *name);
    return query;
}

struct query query_of_calls(size_t event)
{
    return (struct query){
        .shape = SHAPE_TREE, .keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1, .event = event};
}

char *row_label(const struct snapshot *snapshot, size_t row)
{
    GString *words = g_string_new(NULL);
    for (size_t i = 0; i < snapshot->query.key_count; i++) {
        const struct value *value = &snapshot_values(snapshot, row)[i];
        if (snapshot->query.keys[i]->numeric)
            g_string_append_printf(words, " %" PRId64, value->number);
        if (value->text)
            g_string_append_printf(words, " %s", value->text->chars);
    }
    return g_string_free(g_string_erase(words, 0, words->len > 0), FALSE);
}

size_t row_named(const struct snapshot *snapshot, const char *label)
{
    for (size_t row = 0; row < snapshot->row_count; row++) {
        g_autofree char *words = row_label(snapshot, row);
        if (g_str_equal(words, label))
            return row;
    }
    test_fail(__FILE__, __LINE__, "no row is '%s':\n%s", label,
              rows_text(snapshot, snapshot->query.event));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *sorted_lines(GPtrArray *lines)
{
    GString *text = g_string_new(NULL);
    g_ptr_array_sort(lines, by_text);
    for (size_t i = 0; i < lines->len; i++) {
        g_string_append_printf(text, "%s\n", (char *)lines->pdata[i]);
        g_free(lines->pdata[i]);
    }
    g_ptr_array_unref(lines);
    return test_keep(g_string_free(text, FALSE), g_free);
}

const char *rows_text(const struct snapshot *snapshot, size_t event)
{
    GPtrArray *lines = g_ptr_array_new();
    for (size_t row = 0; row < snapshot->row_count; row++) {
        const struct measure *measure = snapshot_measure(snapshot, row, event);
        g_autofree char *label = row_label(snapshot, row);
        if (measure->samples || measure->weight)
            g_ptr_array_add(lines, g_strdup_printf("%s: %" PRIu64 " %" PRIu64, label,
                                                   measure->samples, measure->weight));
    }
    return sorted_lines(lines);
}

const char *stacks_text(const struct snapshot *snapshot)
{
    GPtrArray *lines = g_ptr_array_new();
    for (size_t i = 1; i < snapshot->call_count; i++) {
        if (!snapshot->calls[i].self)
            continue;
        GString *line = g_string_new(NULL);
        g_string_printf(line, " %" PRIu64, snapshot->calls[i].self);
        for (size_t call = i; call; call = snapshot->calls[call].parent) {
            g_string_prepend(line, call == i ? "" : ";");
            g_string_prepend(line, snapshot_name(snapshot, snapshot->calls[call].row));
        }
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    return sorted_lines(lines);
}

const char *notes_text(const struct snapshot *snapshot)
{
    GPtrArray *lines = g_ptr_array_new();
    for (size_t i = 0; i < snapshot->notes->len; i++)
        g_ptr_array_add(lines, g_strdup(notes_at(snapshot->notes, i)->text->chars));
    return sorted_lines(lines);
}
