#include "engine/formats/pprof_processes.h"

#include <inttypes.h>

#include "engine/base/number.h"

enum { SERIAL, PID, STARTED, ENDED, USER, NAME, CMDLINE, FIELDS };

/* A text has no tabs or newlines. */
static const char *chars_of(const struct text *text)
{
    return text ? text->chars : "";
}

char *lineage_write(const struct identity *identity, uint64_t start, GHashTable *described)
{
    if (!identity || g_hash_table_contains(described, GSIZE_TO_POINTER(identity->serial)))
        return NULL;
    GString *label = g_string_new(NULL);
    for (; identity; identity = identity->parent) {
        bool is_new =
            !identity->serial || g_hash_table_add(described, GSIZE_TO_POINTER(identity->serial));
        g_string_append_printf(label, "%" PRIu64 "\t%d\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s\t%s\n",
                               identity->serial, MAX(identity->pid, 0),
                               clock_span(start, identity->started),
                               identity->ended ? MAX(clock_span(start, identity->ended), 1) : 0,
                               chars_of(identity->users[0]), identity->name->chars,
                               is_new ? chars_of(identity->cmdline) : "");
        if (!is_new)
            break;
    }
    return g_string_free(label, FALSE);
}

GHashTable *lineage_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)identity_unref);
}

/* Returns NULL for a bad line. */
static struct identity *parse_line(const char *line, uint64_t start, uint64_t serial_mask)
{
    g_auto(GStrv) fields = g_strsplit(line, "\t", FIELDS);
    uint64_t serial, pid, started, ended;
    if (g_strv_length(fields) < FIELDS || !number_parse(fields[SERIAL], 0, UINT64_MAX, &serial) ||
        !number_parse(fields[PID], 0, INT32_MAX, &pid) ||
        !number_parse(fields[STARTED], 0, FOREVER - 1, &started) ||
        !number_parse(fields[ENDED], 0, FOREVER - 1, &ended))
        return NULL;
    g_autoptr(Text) name = text_new(fields[NAME]);
    struct identity *identity = identity_new((int32_t)pid, serial ? serial ^ serial_mask : 0,
                                             started ? start + started : 0, name);
    identity->ended = ended ? start + ended : 0;
    if (*fields[USER])
        identity_set_user(identity, fields[USER]);
    if (*fields[CMDLINE])
        identity->cmdline = text_new(fields[CMDLINE]);
    return identity;
}

uint64_t lineage_read(const char *label, GHashTable *identities, uint64_t start,
                      uint64_t serial_mask)
{
    uint64_t cost = 0;
    g_auto(GStrv) lines = g_strsplit(label, "\n", MAX_GENERATIONS + 2);
    struct identity *child = NULL;
    for (char **line = lines; *line; line++) {
        struct identity *identity = parse_line(*line, start, serial_mask);
        if (!identity)
            break;
        cost += foreign_text_cost(*line) + sizeof *identity;
        void *serial = GSIZE_TO_POINTER(identity->serial);
        struct identity *known = g_hash_table_lookup(identities, serial);
        if (child)
            identity_set_parent(child, known ?: identity);
        /* A parent from outside the target has no serial number, and ends the line. */
        if (known || !serial) {
            identity_unref(identity);
            break;
        }
        g_hash_table_insert(identities, serial, identity);
        child = identity;
    }
    return cost;
}

uint32_t lineage_find_user(struct identity *identity, const char *user, uint64_t *cost)
{
    if (!identity || !user)
        return 0;
    for (uint32_t changes = 0; changes <= identity->user_changes; changes++)
        if (identity->users[changes] && g_str_equal(identity->users[changes]->chars, user))
            return changes;
    *cost += foreign_text_cost(user);
    identity_set_user(identity, user);
    return identity->user_changes;
}
