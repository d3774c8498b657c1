#include "engine/runtimes/python/codes.h"

#include <string.h>

#include "engine/runtimes/memory.h"
#include "engine/runtimes/python/lines.h"

enum {
    LONGEST_STRING = 4096, /* in characters */
    LARGEST_LINE_TABLE = 256 << 10,
    MOST_BYTES = 16 << 20,
    BYTES_FOR_EACH = 256, /* besides its strings and lines */
};

struct python_codes {
    GHashTable *known;
    size_t bytes;
};

static guint hash_code(const void *pointer)
{
    const struct known_code *code = pointer;
    return (guint)(code->address ^ code->cookie >> 1);
}

static gboolean codes_are_equal(const void *a, const void *b)
{
    const struct known_code *left = a, *right = b;
    return left->address == right->address && left->cookie == right->cookie;
}

static void free_code(void *pointer)
{
    struct known_code *code = pointer;
    runtime_function_free(code->function);
    g_array_unref(code->spans);
    g_free(code);
}

struct python_codes *python_codes_new(void)
{
    struct python_codes *codes = g_new0(struct python_codes, 1);
    codes->known = g_hash_table_new_full(hash_code, codes_are_equal, free_code, NULL);
    return codes;
}

void python_codes_free(struct python_codes *codes)
{
    g_hash_table_unref(codes->known);
    g_free(codes);
}

void python_codes_trim(struct python_codes *codes)
{
    if (codes->bytes < MOST_BYTES)
        return;
    g_hash_table_remove_all(codes->known);
    codes->bytes = 0;
}

/* It goes by the type's name, since a program that embeds Python may have moved the type. */
static bool is_code_object(struct walk *reader, uint64_t object)
{
    uint64_t header = python_layout_of(reader)->object_header;
    uint64_t type = python_word(reader, object + header - 8);
    char name[sizeof "code"];
    return walk_read(reader, python_word(reader, type + header + 8), name, sizeof name) &&
           memcmp(name, "code", sizeof name) == 0;
}

/* A freed object keeps its members, but has a link or NULL in place of its count of references. */
static bool is_alive(struct walk *reader, uint64_t object)
{
    uint64_t word = python_word(reader, object);
    return (uint32_t)word && !(uint16_t)(word >> 32);
}

/* The string in UTF-8, or NULL. */
static char *read_string(struct walk *reader, uint64_t object)
{
    enum { ESCAPED_BYTES = 0xdc00 }; /* how Python keeps the bytes of a path that are not UTF-8 */
    struct python_contents contents;
    if (!python_find_string(reader, object, &contents))
        return NULL;
    size_t width = contents.width;
    if ((width != 1 && width != 2 && width != 4) || contents.size > LONGEST_STRING * width)
        return NULL;
    g_autofree uint8_t *characters = memory_copy(reader->memory, contents.address, contents.size);
    if (!characters)
        return NULL;
    GString *string = g_string_sized_new(contents.size);
    for (size_t i = 0; i < contents.size; i += width) {
        gunichar character = 0;
        memcpy(&character, characters + i, width);
        if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff)
            g_string_append_c(string, (char)(character - ESCAPED_BYTES));
        else
            g_string_append_unichar(string, character && g_unichar_validate(character) ? character
                                                                                       : 0xfffd);
    }
    return g_string_free(string, FALSE);
}

/* A table that is too large gives the lines of its first part. */
static GArray *read_lines(struct walk *reader, const struct python_code *code)
{
    struct python_contents contents;
    if (!python_find_bytes(reader, code->line_table, &contents))
        return NULL;
    size_t size = MIN(contents.size, LARGEST_LINE_TABLE);
    g_autofree uint8_t *table = memory_copy(reader->memory, contents.address, size);
    if (!table)
        return NULL;
    GArray *spans = python_lines_decode(table, size, (unsigned)python_layout_of(reader)->minor,
                                        (int)code->first_line);
    if (size < contents.size && spans->len)
        g_array_set_size(spans, spans->len - 1);
    return spans;
}

static struct known_code *add_code(struct python_codes *codes, struct walk *reader,
                                   const struct known_code *key, const struct python_code *code)
{
    g_autofree char *name = read_string(reader, code->name);
    g_autofree char *path = name ? read_string(reader, code->file) : NULL;
    GArray *spans = path ? read_lines(reader, code) : NULL;
    if (!spans)
        return NULL;
    struct known_code *known = g_memdup2(key, sizeof *key);
    known->function = runtime_function_new(*name ? name : "[unknown]", *path ? path : "[python]",
                                           (int)code->first_line, 0);
    known->spans = spans;
    known->is_finalizer = g_str_has_suffix(name, "__del__");
    g_hash_table_add(codes->known, known);
    codes->bytes +=
        BYTES_FOR_EACH + strlen(name) + strlen(path) + spans->len * sizeof(struct python_span);
    return known;
}

struct known_code *python_codes_find(struct python_codes *codes, struct walk *reader,
                                     uint64_t address, uint64_t cookie)
{
    struct known_code key = {.address = address, .cookie = cookie};
    struct known_code *known = g_hash_table_lookup(codes->known, &key);
    if (known)
        return known;
    struct python_code code;
    if (codes->bytes >= 2 * (size_t)MOST_BYTES || !python_read_code(reader, address, &code) ||
        !is_code_object(reader, address))
        return NULL;
    *python_state_of(reader) = (struct python_state){0};
    python_take_file(reader, code.file);
    bool is_full = !cookie || cookie % 2;
    key.cookie = is_full || is_alive(reader, address) ? python_cookie(reader, &code, is_full) : 0;
    /* The walker has no cookie where a page was not resident. What lies there is not short-lived.
     */
    if (!key.cookie || (cookie && key.cookie != cookie))
        return NULL;
    return g_hash_table_lookup(codes->known, &key) ?: add_code(codes, reader, &key, &code);
}
