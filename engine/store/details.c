#include "engine/store/details.h"

#include <xxhash.h>

#include "engine/model/device_names.h"

void details_init(struct details *details, const struct source *source)
{
    *details = (struct details){
        .source = source,
        .texts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)text_unref),
        .most_text_bytes = SIZE_MAX,
        .other = text_new("[other]"),
        .absent = text_new("-")};
    table_init(&details->table, sizeof(struct detail), sizeof(struct detail));
    table_add(&details->table, &(struct detail){.values = {1}});
}

void details_destroy(struct details *details)
{
    table_destroy(&details->table);
    g_hash_table_unref(details->texts);
    text_unref(details->other);
    text_unref(details->absent);
}

uint64_t details_keep_text(struct details *details, const char *text)
{
    uint64_t hash = XXH3_64bits(text, strlen(text));
    if (g_hash_table_contains(details->texts, GSIZE_TO_POINTER(hash)))
        return hash;
    struct text *kept = text_new(text);
    details->text_bytes += text_share(kept);
    g_hash_table_insert(details->texts, GSIZE_TO_POINTER(hash), kept);
    return hash;
}

bool details_have_text(const struct details *details, uint64_t hash)
{
    return g_hash_table_contains(details->texts, GSIZE_TO_POINTER(hash));
}

void details_replace_text(struct details *details, uint64_t hash, struct text *text)
{
    if (details_have_text(details, hash))
        g_hash_table_insert(details->texts, GSIZE_TO_POINTER(hash), text_ref(text));
}

bool details_run_low(const struct details *details)
{
    return details->table.count > MAX_DETAILS / 8 * 7 ||
           details->text_bytes > details->most_text_bytes;
}

static void keep_syscall_names(struct details *details, const struct detail *detail)
{
    for (size_t i = 0; i < MAX_TRACKED_FIELDS; i++) {
        const struct field *field =
            detail->fields[i] ? details->source->fields->pdata[detail->fields[i] - 1] : NULL;
        void *number = GSIZE_TO_POINTER(detail->values[i]);
        if (!field || !field->is_syscall || g_hash_table_contains(details->texts, number))
            continue;
        g_autofree char *name = syscall_name(details->source->machine, detail->values[i]);
        g_hash_table_insert(details->texts, number, text_new(name));
    }
}

uint32_t details_add(struct details *details, const struct detail *detail)
{
    uint32_t id = table_find(&details->table, detail, sizeof *detail);
    if (id)
        return id;
    if (details->table.count > MAX_DETAILS)
        return DETAIL_OTHER;
    keep_syscall_names(details, detail);
    return table_add(&details->table, detail);
}

uint32_t details_join(struct details *details, uint32_t first, uint32_t second)
{
    if (!first || first == DETAIL_OTHER || !second || first == second)
        return first ?: second;
    struct detail joined = *(const struct detail *)table_at(&details->table, first);
    const struct detail *more = table_at(&details->table, second);
    for (size_t i = 0; i < MAX_TRACKED_FIELDS; i++) {
        if (!joined.fields[i] && more->fields[i]) {
            joined.fields[i] = more->fields[i];
            joined.values[i] = more->values[i];
        }
    }
    return details_add(details, &joined);
}

uint32_t details_thin(struct details *details, uint32_t id)
{
    struct detail detail = *(const struct detail *)table_at(&details->table, id);
    bool has_syscall = false;
    for (size_t i = 0; i < MAX_TRACKED_FIELDS && id != DETAIL_OTHER; i++) {
        const struct field *field =
            detail.fields[i] ? details->source->fields->pdata[detail.fields[i] - 1] : NULL;
        if (field && field->is_syscall) {
            has_syscall = true;
        } else if (field && field->is_text) {
            detail.values[i] = details_keep_text(details, details->other->chars);
        } else if (field) {
            return DETAIL_OTHER;
        }
    }
    return has_syscall ? details_add(details, &detail) : DETAIL_OTHER;
}

static void keep_texts(struct details *details, const struct sample_record *sample)
{
    for (size_t i = 0; i < details->tracked_count; i++) {
        const char *text;
        size_t length;
        const struct field *field = details->tracked[i];
        if (!(field->is_text ? field_text(field, sample, &text, &length)
                             : field_argument_text(field, sample, &text, &length)))
            continue;
        g_autofree char *ended = g_strndup(text, length);
        details_keep_text(details, ended);
    }
}

uint32_t details_intern(struct details *details, const struct sample_record *sample, bool is_32_bit)
{
    if (!details->tracked_count || !sample->raw_size)
        return 0;
    struct detail detail = {0};
    for (size_t i = 0; i < details->tracked_count; i++) {
        const struct field *field = details->tracked[i];
        const char *text;
        size_t length;
        uint64_t number;
        if (field->is_text) {
            if (!field_text(field, sample, &text, &length))
                continue;
            detail.values[i] = XXH3_64bits(text, length);
        } else if (field->string && field_argument_text(field, sample, &text, &length)) {
            detail.values[i] = XXH3_64bits(text, length);
            field = field->string;
        } else {
            if (!field_number(field, sample, &number))
                continue;
            detail.values[i] = field->is_syscall ? syscall_value(number, is_32_bit) : number;
        }
        detail.fields[i] = field->number;
    }
    if (details->text_bytes > details->most_text_bytes)
        return table_find(&details->table, &detail, sizeof detail) ?: DETAIL_OTHER;
    uint32_t count = details->table.count, id = details_add(details, &detail);
    if (details->table.count > count)
        keep_texts(details, sample);
    return id;
}

static gboolean is_unused(void *hash, void *text G_GNUC_UNUSED, void *used)
{
    return !g_hash_table_contains(used, hash);
}

static void count_text(void *hash G_GNUC_UNUSED, void *text, void *bytes)
{
    *(size_t *)bytes += text_share(text);
}

void details_sweep(struct details *details, bool *keep)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    keep[DETAIL_OTHER] = true;
    for (uint32_t id = 1; id < details->table.limit; id++)
        for (size_t i = 0; keep[id] && i < MAX_TRACKED_FIELDS; i++)
            g_hash_table_add(
                used, GSIZE_TO_POINTER(
                          ((const struct detail *)table_at(&details->table, id))->values[i]));
    g_hash_table_foreach_remove(details->texts, is_unused, used);
    details->text_bytes = 0;
    g_hash_table_foreach(details->texts, count_text, &details->text_bytes);
    table_sweep(&details->table, keep, NULL);
}

bool details_look_up(const struct details *details, uint32_t id, const struct field *field,
                     uint64_t *value, struct text **text)
{
    const struct detail *detail = table_at(&details->table, id);
    for (size_t i = 0; field->string && i < MAX_TRACKED_FIELDS; i++)
        if (detail->fields[i] == field->string->number)
            field = field->string;
    size_t i = 0;
    while (i < MAX_TRACKED_FIELDS && detail->fields[i] != field->number)
        i++;
    if (i == MAX_TRACKED_FIELDS) {
        *text = id == DETAIL_OTHER ? details->other : details->absent;
        return false;
    }
    *value = detail->values[i];
    if (field->is_device) {
        *text = device_names_get(field->devices, (uint32_t)*value);
        return true;
    }
    *text = field->is_syscall || field->is_text
                ? g_hash_table_lookup(details->texts, GSIZE_TO_POINTER(*value))
                : NULL;
    return true;
}
