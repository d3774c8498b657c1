#include "symbols/golang.h"

#include "symbols/cursor.h"
#include "symbols/go_module.h"
#include "symbols/index.h"

#define MAGIC_1_16 UINT32_C(0xfffffffa)
#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

struct layout {
    uint64_t count, text;
    bool lacks_text; /* its addresses count from `text`, and it does not say where that is */
    uint64_t names, values, functions; /* offsets of those tables */
    size_t field_size;                 /* of an address in the function table */
    size_t flags_at;                   /* in a function's description, after its address */
    uint8_t quantum;                   /* of instruction sizes */
};

struct go_table {
    GBytes *bytes;
    struct layout layout;
    GArray *index; /* each name is where a function's description goes on after its address */
};

static uint64_t read_field(struct cursor *in, size_t size)
{
    return size == 8 ? cursor_u64(in) : cursor_u32(in);
}

static struct cursor cursor_at(struct cursor in, uint64_t offset)
{
    cursor_take(&in, offset);
    return in;
}

static bool read_layout(struct cursor in, struct layout *layout)
{
    uint32_t magic = cursor_u32(&in);
    uint16_t padding = cursor_u16(&in);
    uint8_t quantum = cursor_u8(&in), word = cursor_u8(&in);
    if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding ||
        !quantum || quantum > 4 || (word != 4 && word != 8))
        return false;
    *layout = (struct layout){.count = read_field(&in, word),
                              .field_size = magic == MAGIC_1_16 ? word : 4,
                              .flags_at = magic == MAGIC_1_20 ? 37 : 33,
                              .quantum = quantum};
    read_field(&in, word); /* the number of files */
    if (magic != MAGIC_1_16) {
        layout->text = read_field(&in, word);
        layout->lacks_text = !layout->text;
    }
    layout->names = read_field(&in, word);
    cursor_take(&in, (size_t)2 * word); /* the tables of units and files */
    layout->values = read_field(&in, word);
    layout->functions = read_field(&in, word);
    return !in.failed && layout->count;
}

/* Pairs of a function's start and the offset of its description, closed by the end of the last. */
static bool read_functions(GArray *index, struct cursor whole, const struct layout *layout)
{
    struct cursor functions = cursor_at(whole, layout->functions), in = functions;
    uint64_t start = read_field(&in, layout->field_size);
    for (uint64_t i = 0; i < layout->count; i++) {
        struct cursor description = cursor_at(functions, read_field(&in, layout->field_size));
        uint64_t end = read_field(&in, layout->field_size);
        uint64_t own_start = read_field(&description, layout->field_size);

        if (in.failed || description.failed || own_start != start || end < start)
            return false;
        struct range range = range_make(layout->text + start, end - start, 0,
                                        (uint32_t)(whole.left - description.left));
        g_array_append_val(index, range);
        start = end;
    }
    return true;
}

struct go_table *go_table_parse(GBytes *bytes, uint64_t text)
{
    struct go_table *table = g_new(struct go_table, 1);
    *table = (struct go_table){bytes, .index = index_new()};
    struct cursor whole = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    bool has_layout = read_layout(whole, &table->layout);
    if (table->layout.lacks_text)
        table->layout.text = text;
    if (has_layout && (text || !table->layout.lacks_text) &&
        read_functions(table->index, whole, &table->layout))
        return table;
    go_table_free(table);
    return NULL;
}

/* From Go 1.26 the table does not say. `table` is its address. Gives 0 if nothing else does. */
static uint64_t find_text(const struct elf_file *file, uint64_t table, const struct layout *layout)
{
    uint64_t text = go_module_text(file, table, table + layout->names);
    /* With a C runtime in front of it, Go's code does not start where the section does. */
    Elf64_Shdr header;
    if (!text && !elf_file_section_named(file, ".init", &header) &&
        elf_file_section_named(file, ".text", &header))
        return header.sh_addr;
    return text;
}

/* An external linker merges a position-independent program's table into other data. */
static struct go_table *search(const struct elf_file *file, GBytes *bytes, uint64_t address)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    struct go_table *table = NULL;
    struct layout layout;
    for (size_t at = 0, tries = 8; !table && tries && at < size; at += 4) {
        if (read_layout(cursor_over(data + at, size - at), &layout)) {
            uint64_t text = layout.lacks_text ? find_text(file, address + at, &layout) : 0;
            table = go_table_parse(g_bytes_new_from_bytes(bytes, at, size - at), text);
            tries--;
        }
    }
    return table;
}

struct go_table *go_table_load(const struct elf_file *file)
{
    static const char *const topology[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    Elf64_Shdr header;
    if (!elf_file_section_named(file, ".go.buildinfo", &header))
        return NULL;
    struct go_table *table = NULL;
    for (size_t i = 0; !table && i < G_N_ELEMENTS(topology); i++) {
        g_autoptr(GBytes) bytes =
            elf_file_contents(file, elf_file_section_named(file, topology[i], &header));
        table = bytes ? search(file, bytes, header.sh_addr) : NULL;
    }
    return table;
}

void go_table_free(struct go_table *table)
{
    if (!table)
        return;
    g_bytes_unref(table->bytes);
    g_array_unref(table->index);
    g_free(table);
}

static struct cursor table_cursor(const struct go_table *table, uint64_t offset)
{
    return cursor_at(
        cursor_over(g_bytes_get_data(table->bytes, NULL), g_bytes_get_size(table->bytes)), offset);
}

/* The 32-bit fields of a function's description. */
enum field { FIELD_NAME, FIELD_STACK_DEPTHS = 3 };

static uint32_t field_of(const struct go_table *table, const struct range *function,
                         enum field field)
{
    struct cursor in = table_cursor(table, function->name + field * sizeof(uint32_t));
    return cursor_u32(&in);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct symbol *symbol)
{
    const struct range *range = table ? index_find(table->index, address) : NULL;
    if (!range)
        return false;
    struct cursor name =
        table_cursor(table, table->layout.names + field_of(table, range, FIELD_NAME));
    *symbol =
        (struct symbol){.start = range->start, .size = range->size, .name = cursor_string(&name)};
    return *symbol->name;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
    enum { WRITES_SP = 2, MAX_DEPTH = 1 << 30 };
    const struct range *function = index_find(table->index, address);
    uint32_t depths = function ? field_of(table, function, FIELD_STACK_DEPTHS) : 0;
    if (!depths)
        return false;
    struct cursor flags = table_cursor(table, function->name + table->layout.flags_at);
    *frame = (struct go_frame){.writes_sp = cursor_u8(&flags) & WRITES_SP};
    /* Pairs of a zigzag change in stack depth and the length of code that it holds for. */
    struct cursor in = table_cursor(table, table->layout.values + depths);
    bool found = false;
    for (uint64_t end = function->start, depth = UINT64_MAX, change;
         (change = cursor_varint(&in));) {
        depth += change & 1 ? ~(change >> 1) : change >> 1;
        end += cursor_varint(&in) * table->layout.quantum;
        frame->has_frame |= depth != 0;
        if (!found && address < end) {
            if (depth > MAX_DEPTH)
                return false;
            frame->depth = (int32_t)depth;
            found = true;
        }
    }
    return found;
}
