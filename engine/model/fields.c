#include "engine/model/fields.h"

#include <inttypes.h>

#include "engine/model/device_names.h"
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
    if (place->size == 8)
        *number = cursor_u64(&in);
    else if (place->size == 4)
        *number = cursor_u32(&in);
    else if (place->size == 2)
        *number = cursor_u16(&in);
    else
        *number = cursor_u8(&in);
    unsigned bits = 8U * place->size;
    bool is_narrow = bits > 0 && bits < 64;
    if (place->is_signed && is_narrow && *number >> (bits - 1))
        *number |= UINT64_MAX << bits;
    return place->size && !in.failed;
}

bool field_text(const struct field *field, const struct sample_record *sample, const char **text,
                size_t *length)
{
    const struct field_place *place = &field->places[sample->event];
    struct cursor in = cursor_at(sample, place->offset);
    size_t size = place->size;
    if (place->is_device_name) {
        *text = device_names_get(field->devices, cursor_u32(&in))->chars;
        *length = strlen(*text);
        return !in.failed;
    }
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

bool field_argument_text(const struct field *field, const struct sample_record *sample,
                         const char **text, size_t *length)
{
    enum { SMALLEST_PAGE = 4096 };
    const struct field *twin = field->string;
    uint64_t address;
    /* The kernel takes one small negative number to mean the thread's name. */
    if (!twin || !field_number(field, sample, &address) ||
        address + SMALLEST_PAGE < 2 * (uint64_t)SMALLEST_PAGE ||
        !field_text(twin, sample, text, length))
        return false;
    const struct field_place *place = &twin->places[sample->event];
    if (place->must_read_as_text)
        return argument_reads_as_text(*text, *length);
    /* One that could not be read lacks even its NUL. */
    struct cursor in = cursor_at(sample, place->offset);
    return cursor_u32(&in) >> 16 != 0;
}

bool argument_is_address(int64_t number)
{
    const int64_t far = INT64_C(1) << 38;
    return number >= far || number <= -far;
}

void fields_blank_matched(const struct event_kind *kind, struct sample_record *sample)
{
    for (size_t i = 0; i < ARGUMENTS && kind->matched_strings[i]; i++) {
        struct cursor in = cursor_at(sample, kind->matched_strings[i]);
        uint32_t location = cursor_u32(&in);
        if (in.failed)
            continue;
        uint8_t *raw = (uint8_t *)(sample + 1);
        size_t start = MIN(location & UINT16_MAX, sample->raw_size);
        memset(raw + start, 0, MIN(location >> 16, sample->raw_size - start));
        memset(raw + kind->matched_strings[i], 0, sizeof location);
    }
}

static void describe_number(GString *out, const struct field *field, uint64_t number,
                            unsigned machine, bool is_32_bit)
{
    g_autofree char *name =
        field->is_syscall ? syscall_name(machine, syscall_value(number, is_32_bit)) : NULL;
    if (name)
        g_string_append(out, name);
    else if (field->is_device)
        g_string_append(out, device_names_get(field->devices, (uint32_t)number)->chars);
    else if (field->is_argument && argument_is_address((int64_t)number))
        g_string_append_printf(out, "0x%" PRIx64, number);
    else if (field->is_signed && !field->is_address)
        g_string_append_printf(out, "%" PRId64, (int64_t)number);
    else
        g_string_append_printf(out, field->is_address || number >> 40 ? "0x%" PRIx64 : "%" PRIu64,
                               number);
}

void fields_describe(GString *out, const GPtrArray *fields, const struct sample_record *sample,
                     unsigned machine, bool is_32_bit)
{
    size_t start = out->len;
    for (size_t i = 0; i < fields->len; i++) {
        const struct field *field = fields->pdata[i];
        const char *text = NULL;
        size_t length = 0;
        uint64_t number = 0;
        if (!field->places[sample->event].size || field->places[sample->event].is_repeat ||
            !(field->is_text ? field_text(field, sample, &text, &length)
                             : field_number(field, sample, &number)))
            continue;
        if (out->len > start)
            g_string_append_c(out, ' ');
        g_string_append(out, field->name);
        g_string_append_c(out, '=');
        if (field->is_text || field_argument_text(field, sample, &text, &length))
            g_string_append_len(out, text, (gssize)length);
        else
            describe_number(out, field, number, machine, is_32_bit);
    }
}
