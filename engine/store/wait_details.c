#include "engine/store/wait_details.h"

/* These are beyond MAX_DETAILS. Only a file that makes up reasons could use them all. */
enum { RESERVED_DETAILS = 1024, MOST_WITH_TIDS = MAX_DETAILS / 4 * 3 };

static_assert(MAX_DETAILS + RESERVED_DETAILS + 1 < 1 << DETAIL_BITS, "every id fits");

static uint32_t add_reason(struct details *details, const struct detail *whole)
{
    struct detail detail = {0};
    for (enum wait_field i = 0; i < WAIT_TID; i++) {
        const struct field *field =
            whole->fields[i] ? details->source->fields->pdata[whole->fields[i] - 1] : NULL;
        if (!field || !field->is_text)
            return DETAIL_OTHER;
        detail.fields[i] = field->number;
        detail.values[i] =
            i == WAIT_REASON ? whole->values[i] : details_keep_text(details, details->other->chars);
    }
    if (details->table.count >= MAX_DETAILS + RESERVED_DETAILS)
        return table_find(&details->table, &detail, sizeof detail) ?: DETAIL_OTHER;
    return table_intern(&details->table, &detail, sizeof detail);
}

uint32_t wait_details_add(struct details *details, struct detail detail)
{
    uint32_t id = table_find(&details->table, &detail, sizeof detail);
    if (id)
        return id;
    if (details->table.count > MOST_WITH_TIDS) {
        detail.fields[WAIT_TID] = 0;
        detail.values[WAIT_TID] = 0;
    }
    id = details_add(details, &detail);
    return id == DETAIL_OTHER ? add_reason(details, &detail) : id;
}

uint32_t wait_details_thin(struct details *details, uint32_t id)
{
    const struct detail whole = *(const struct detail *)table_at(&details->table, id);
    return add_reason(details, &whole);
}
