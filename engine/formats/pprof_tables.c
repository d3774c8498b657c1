#include "engine/formats/pprof_tables.h"

#include "engine/formats/pprof.h"

#define MAX_TABLES ((size_t)1 << 30) /* all but the samples */
#define MAX_SAMPLE ((size_t)1 << 20)

enum { FIELD_SAMPLE = 2, LAST_FIELD = 20, WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* A field of the outermost message. Unpacking all samples at once would take many times the file's
 * size, so those fields are gone through one by one. */
struct field_head {
    uint64_t number; /* 0 for what is no field of a profile */
    size_t size;     /* of the head, which for a number is the whole field */
    uint64_t body_size;
};

enum { LONGEST_HEAD = 20 };

static struct field_head head_of(struct cursor in)
{
    size_t available = in.left;
    uint64_t tag = cursor_varint(&in), value = cursor_varint(&in), wire = tag & 7;
    if (in.failed || (wire != WIRE_BYTES && wire != WIRE_VARINT) || tag >> 3 > LAST_FIELD)
        return (struct field_head){0};
    return (struct field_head){tag >> 3, available - in.left, wire == WIRE_BYTES ? value : 0};
}

/* Text can pass for a field by chance, but it has none of the lowest bytes. Here the first message
 * starts with one, and the first string has the length 0. */
bool pprof_recognise(struct cursor start)
{
    bool is_binary = false;
    for (size_t i = 0; i < MIN(start.left, 64); i++)
        is_binary |= start.at[i] < '\t';
    return is_binary && head_of(start).number;
}

static bool report_damage(struct contents *contents, struct error *error)
{
    return contents_check(contents, error) && error_set(error, "it is damaged or cut short");
}

/* Steps over the field and returns all of it, valid until the next is looked at; or NULL. */
static const uint8_t *take_field(struct contents *contents, const struct field_head *head)
{
    size_t size = head->size + head->body_size;
    struct cursor in = contents_peek(contents, size);
    if (in.left < size)
        return NULL;
    contents_skip(contents, size);
    return in.at;
}

const char *pprof_string(const struct pprof_tables *tables, int64_t index)
{
    return (uint64_t)index < tables->message->n_string_table ? tables->strings[index] : "";
}

/* Appends all that is no sample to `rest`. */
static bool gather_tables(struct named_source *named, GByteArray *rest, struct error *error)
{
    struct contents *contents = named->contents;
    for (struct cursor in; (in = contents_peek(contents, LONGEST_HEAD)).left;) {
        struct field_head head = head_of(in);
        if (!head.number)
            return report_damage(contents, error);
        bool is_sample = head.number == FIELD_SAMPLE;
        if (head.body_size > MAX_TABLES ||
            (is_sample ? head.body_size > MAX_SAMPLE : rest->len + head.body_size > MAX_TABLES))
            return error_set(error, "it exceeds the limit of 1 MB a sample, or of 1 GB for names");
        /* As it is read, as it is gathered, and as a string. */
        named->charged += is_sample ? 0 : 3 * (head.size + head.body_size);
        if (!is_sample && !named_source_fits(named, NULL, error))
            return false;
        const uint8_t *field = take_field(contents, &head);
        if (!field)
            return report_damage(contents, error);
        if (!is_sample)
            g_byte_array_append(rest, field, (unsigned)(head.size + head.body_size));
    }
    return contents_check(contents, error);
}

static void *allocate_within_limit(void *source, size_t size)
{
    enum { OVERHEAD = 32 };
    struct named_source *named = source;
    struct error ignored;
    named->charged += size + OVERHEAD;
    return named_source_fits(named, NULL, &ignored) ? malloc(size) : NULL;
}

static void release(void *source G_GNUC_UNUSED, void *memory)
{
    free(memory);
}

bool pprof_tables_read(struct pprof_tables *tables, struct named_source *named, struct error *error)
{
    *tables = (struct pprof_tables){.functions = g_hash_table_new(NULL, NULL),
                                    .mappings = g_hash_table_new(NULL, NULL)};
    g_autoptr(GByteArray) rest = g_byte_array_new();
    if (!gather_tables(named, rest, error))
        return false;
    ProtobufCAllocator allocator = {allocate_within_limit, release, named};
    const Pprof__Profile *message = tables->message =
        pprof__profile__unpack(&allocator, rest->len, rest->data);
    if (!named_source_fits(named, NULL, error))
        return false;
    if (!message || !message->n_sample_type || !message->n_string_table ||
        message->n_sample_type > 2UL * MAX_EVENTS)
        return error_set(error, "it is no pprof profile, or a damaged one");
    tables->strings = g_new0(char *, message->n_string_table + 1);
    for (size_t i = 0; i < message->n_string_table; i++)
        tables->strings[i] = g_strndup((const char *)message->string_table[i].data ?: "",
                                       message->string_table[i].len);
    for (size_t i = 0; i < message->n_function; i++)
        g_hash_table_insert(tables->functions, GSIZE_TO_POINTER(message->function[i]->id),
                            message->function[i]);
    for (size_t i = 0; i < message->n_mapping; i++)
        g_hash_table_insert(tables->mappings, GSIZE_TO_POINTER(message->mapping[i]->id),
                            message->mapping[i]);
    return true;
}

void pprof_tables_destroy(struct pprof_tables *tables)
{
    g_hash_table_unref(tables->functions);
    g_hash_table_unref(tables->mappings);
    g_strfreev(tables->strings);
    pprof__profile__free_unpacked(tables->message, NULL);
}

bool pprof_each_sample(struct contents *contents, pprof_sample_visitor *visit, void *context,
                       struct error *error)
{
    contents_rewind(contents);
    for (struct cursor in; (in = contents_peek(contents, LONGEST_HEAD)).left;) {
        struct field_head head = head_of(in);
        const uint8_t *field =
            head.number && head.body_size <= MAX_TABLES ? take_field(contents, &head) : NULL;
        if (!field)
            return report_damage(contents, error);
        if (head.number == FIELD_SAMPLE &&
            !visit(context, cursor_over(field + head.size, head.body_size), error))
            return false;
    }
    return true;
}
