#include "engine/base/text.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

/* Only an estimate is read from it, and no other memory depends on it, so it needs no ordering. */
static atomic_size_t total_bytes;

/* With what the allocator adds. */
static size_t bytes_for(size_t length)
{
    return sizeof(struct text) + length + 1 + 2 * sizeof(size_t);
}

size_t text_total_bytes(void)
{
    return atomic_load_explicit(&total_bytes, memory_order_relaxed);
}

size_t text_share(const struct text *text)
{
    return text ? bytes_for(strlen(text->chars)) /
                      atomic_load_explicit(&text->references, memory_order_relaxed)
                : 0;
}

/* The length of the character at `at` if it is safe to print, else 0. */
static size_t printable_length(const char *at)
{
    if (*at >= ' ' && *at <= '~')
        return 1;
    gunichar character = g_utf8_get_char_validated(at, -1);
    if (!g_unichar_validate(character) || !g_unichar_isprint(character))
        return 0;
    GUnicodeType type = g_unichar_type(character);
    if (type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR)
        return 0;
    return (size_t)(g_utf8_next_char(at) - at);
}

static struct text *text_of_clean(const char *chars, size_t length)
{
    struct text *text = g_malloc(sizeof *text + length + 1);
    atomic_fetch_add_explicit(&total_bytes, bytes_for(length), memory_order_relaxed);
    text->id = XXH3_64bits(chars, length);
    atomic_init(&text->references, 1);
    memcpy(text->chars, chars, length + 1);
    return text;
}

struct text *text_new(const char *foreign)
{
    size_t safe = 0;
    for (size_t length = printable_length(foreign); length;
         length = printable_length(foreign + safe))
        safe += length;
    if (!foreign[safe])
        return text_of_clean(foreign, safe);
    g_autoptr(GString) clean = g_string_new(NULL);
    while (*foreign) {
        size_t length = printable_length(foreign);
        if (length)
            g_string_append_len(clean, foreign, (gssize)length);
        else
            g_string_append_printf(clean, "\\x%02x", (unsigned char)*foreign);
        foreign += MAX(length, 1);
    }
    return text_of_clean(clean->str, clean->len);
}

struct text *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *chars = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return text_new(chars);
}

/* The caller has a reference already, which keeps the text alive, so this needs no ordering. */
struct text *text_ref(struct text *text)
{
    if (text)
        atomic_fetch_add_explicit(&text->references, 1, memory_order_relaxed);
    return text;
}

/*
 * Dropping a reference releases this thread's reads of the text, and acquires those of the threads
 * that dropped theirs before. So whichever frees the text does so after all have finished with it.
 */
void text_unref(struct text *text)
{
    if (!text)
        return;
    unsigned references = atomic_fetch_sub_explicit(&text->references, 1, memory_order_acq_rel);
    assert(references > 0);
    if (references > 1)
        return;
    atomic_fetch_sub_explicit(&total_bytes, bytes_for(strlen(text->chars)), memory_order_relaxed);
    g_free(text);
}

void text_replace(struct text **slot, struct text *owned)
{
    text_unref(*slot);
    *slot = owned;
}
