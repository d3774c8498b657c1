#include "engine/events/fields.h"

#include <inttypes.h>

#include "symbols/cursor.h"

static struct cursor cursor_at(const struct sample_record *sample, size_t offset)
{
    struct cursor in = cursor_over(sample + 1, sample->raw_size);
    cursor_take(&in, offset);
    return in;
}

bool field_number(const struct field *field, const struct sample_record *sample, uint64_t *number)
{
    const struct field_place *place = &field->places[sample->event];
    struct cursor in = cursor_at(sample, place->offset);
    *number = place->size == 8   ? cursor_u64(&in)
              : place->size == 4 ? cursor_u32(&in)
              : place->size == 2 ? cursor_u16(&in)
                                 : cursor_u8(&in);
    if (place->is_signed && place->size && place->size < 8 && *number >> (8 * place->size - 1))
        *number |= UINT64_MAX << 8 * place->size;
    return place->size && !in.failed;
}

bool field_text(const struct field *field, const struct sample_record *sample, const char **text,
                size_t *length)
{
    const struct field_place *place = &field->places[sample->event];
    struct cursor in = cursor_at(sample, place->offset);
    size_t size = place->size;
    if (place->is_dynamic) {
        uint32_t location = cursor_u32(&in);
        in = cursor_at(sample, (location & UINT16_MAX) +
                                   (place->is_relative ? place->offset + sizeof location : 0));
        size = location >> 16;
    }
    *text = cursor_take(&in, size);
    *length = *text ? strnlen(*text, size) : 0;
    return place->size && *text;
}

const char *syscall_name(uint64_t number)
{
    /* The Makefile makes the list from the C library's headers. */
    static const char *const names[] = {
#include "syscall_names.h"
    };
    return number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

static void describe_number(GString *out, const struct field *field, uint64_t number,
                            bool names_syscalls)
{
    if (field->is_syscall && names_syscalls && syscall_name(number))
        g_string_append(out, syscall_name(number));
    else if (field->is_signed && !field->is_address)
        g_string_append_printf(out, "%" PRId64, (int64_t)number);
    else
        g_string_append_printf(out, field->is_address || number >> 40 ? "0x%" PRIx64 : "%" PRIu64,
                               number);
}

void fields_describe(GString *out, const GPtrArray *fields, const struct sample_record *sample,
                     bool names_syscalls)
{
    size_t start = out->len;
    for (size_t i = 0; i < fields->len; i++) {
        const struct field *field = fields->pdata[i];
        const char *text = NULL;
        size_t length = 0;
        uint64_t number = 0;
        if (!field->places[sample->event].size ||
            !(field->is_text ? field_text(field, sample, &text, &length)
                             : field_number(field, sample, &number)))
            continue;
        g_string_append(
            g_string_append(g_string_append(out, out->len > start ? " " : ""), field->name), "=");
        if (field->is_text)
            g_string_append_len(out, text, (gssize)length);
        else
            describe_number(out, field, number, names_syscalls);
    }
}
