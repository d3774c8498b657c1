#include "symbols/cfi_entry.h"

#include "symbols/partition.h"

#include <assert.h>
#include <dwarf.h>

enum { INDEX_HEADER = 12, LONGEST_AUGMENTATION = 8, SIGNPOST_STEP = 16 /* entries */ };

struct cfi_entry cfi_entry_read(const struct cfi_format *format, struct cursor in, uint64_t offset)
{
    size_t given = in.left;
    uint64_t length = cursor_u32(&in);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(&in);
    if (in.failed || !length || length > INT32_MAX)
        return (struct cfi_entry){0};
    uint64_t id_offset = offset + (given - in.left);
    struct cfi_entry entry = {.next = id_offset + length,
                              .body = cursor_over(in.at, MIN(length, in.left)),
                              .body_offset = id_offset + (is_wide ? 8 : 4)};
    uint64_t id = is_wide ? cursor_u64(&entry.body) : cursor_u32(&entry.body);
    if (format->is_debug_frame) {
        entry.is_fde = id != (is_wide ? UINT64_MAX : UINT32_MAX);
        entry.cie = id;
    } else {
        entry.is_fde = id != 0;
        entry.cie = id_offset - id;
    }
    return entry;
}

static uint64_t read_number(const struct cfi_format *format, struct cursor *in, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return format->word == 8 ? cursor_u64(in) : cursor_u32(in);
    case DW_EH_PE_uleb128:
        return cursor_varint(in);
    case DW_EH_PE_sleb128:
        return cursor_signed_varint(in);
    case DW_EH_PE_udata2:
        return cursor_u16(in);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_i32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        in->failed = true;
        return 0;
    }
}

uint64_t cfi_read_address(const struct cfi_format *format, struct cursor *in, uint8_t encoding,
                          uint64_t offset)
{
    uint64_t number = read_number(format, in, encoding);
    uint8_t relation = encoding & 0xf0;
    if (relation == DW_EH_PE_pcrel)
        return number + format->address + offset;
    in->failed |= relation != DW_EH_PE_absptr;
    return number;
}

/* Each letter stands for a part of the data. Those after an unknown one cannot be found. */
static bool read_augmentation(const struct cfi_format *format, const char *letters,
                              struct cursor data, struct cie *cie)
{
    for (; *letters && strchr("LPRSBG", *letters); letters++) {
        if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            read_number(format, &data, cursor_u8(&data));
        else if (*letters == 'R')
            cie->encoding = cursor_u8(&data);
        else if (*letters == 'S')
            cie->is_signal = true;
    }
    return !data.failed;
}

bool cie_parse(const struct cfi_format *format, const struct cfi_entry *entry, struct cie *cie)
{
    struct cursor in = entry->body;
    uint8_t version = cursor_u8(&in);
    if (in.failed || entry->is_fde || (version != 1 && version != 3 && version != 4) ||
        !memchr(in.at, '\0', MIN(in.left, LONGEST_AUGMENTATION)))
        return false;
    const char *letters = cursor_string(&in);
    if (version == 4) {
        uint8_t address_size = cursor_u8(&in);
        uint8_t segment_size = cursor_u8(&in);
        if (address_size != format->word || segment_size)
            return false;
    }
    *cie = (struct cie){.encoding = DW_EH_PE_absptr, .has_augmentation_data = *letters == 'z'};
    cie->code_alignment = cursor_varint(&in);
    cie->data_alignment = cursor_signed_varint(&in);
    cie->return_column = version == 1 ? cursor_u8(&in) : cursor_varint(&in);
    struct cursor data = cie->has_augmentation_data ? cursor_block(&in) : cursor_over("", 0);
    cie->instructions = in;
    return !in.failed && read_augmentation(format, letters + cie->has_augmentation_data, data, cie);
}

bool fde_parse(const struct cfi_format *format, const struct cfi_entry *entry,
               const struct cie *cie, struct fde *fde)
{
    struct cursor in = entry->body;
    uint64_t start = cfi_read_address(format, &in, cie->encoding, entry->body_offset);
    uint64_t size = read_number(format, &in, cie->encoding);
    if (!entry->is_fde || in.failed)
        return false;
    if (cie->has_augmentation_data)
        cursor_block(&in);
    in.failed |= entry->body_offset + entry->body.left != entry->next;
    *fde = (struct fde){.start = start, .size = size, .instructions = in};
    return true;
}

/* Takes over `memory`. */
static void set_entries(struct cfi_index *index, GBytes *memory)
{
    size_t size;
    index->memory = memory;
    index->entries = g_bytes_get_data(memory, &size);
    index->count = size / sizeof *index->entries;
    index->signposts = g_new(int32_t, index->count / SIGNPOST_STEP);
    for (size_t i = 0; i < index->count / SIGNPOST_STEP; i++)
        index->signposts[i] = index->entries[(i + 1) * SIGNPOST_STEP - 1].function;
}

bool cfi_index_take(struct cfi_index *index, const struct cfi_format *format, GBytes *header,
                    uint64_t address)
{
    size_t size = 0;
    const uint8_t *bytes = header ? g_bytes_get_data(header, &size) : NULL;
    if (size <= INDEX_HEADER || (bytes[1] & 7) != DW_EH_PE_udata4 || bytes[2] != DW_EH_PE_udata4 ||
        bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    assert((uintptr_t)bytes % sizeof(int32_t) == 0);
    struct cursor count = cursor_over(bytes + 8, 4);
    size_t listed = cursor_u32(&count) * sizeof *index->entries;
    *index = (struct cfi_index){.function_base = address, .fde_base = address - format->address};
    set_entries(index,
                g_bytes_new_from_bytes(header, INDEX_HEADER, MIN(listed, size - INDEX_HEADER)));
    return true;
}

static int by_function(const void *a, const void *b)
{
    int32_t first = ((const struct cfi_index_entry *)a)->function;
    int32_t second = ((const struct cfi_index_entry *)b)->function;
    return (first > second) - (first < second);
}

void cfi_index_make(struct cfi_index *index, uint64_t base, fde_reader *read_fde, void *context)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof *index->entries);
    struct fde fde;
    for (uint64_t at = 0, next; at <= INT32_MAX && (next = read_fde(context, at, &fde));
         at = next) {
        int64_t distance = (int64_t)(fde.start - base);
        struct cfi_index_entry entry = {.function = (int32_t)distance, .fde = (int32_t)at};
        if (fde.size && entry.function == distance)
            g_array_append_val(entries, entry);
    }
    g_array_sort(entries, by_function);
    *index = (struct cfi_index){.function_base = base};
    set_entries(index, g_bytes_new(entries->data, entries->len * sizeof *index->entries));
}

void cfi_index_destroy(struct cfi_index *index)
{
    g_clear_pointer(&index->memory, g_bytes_unref);
    g_clear_pointer(&index->signposts, g_free);
}

uint64_t cfi_index_function(const struct cfi_index *index, size_t position)
{
    assert(position < index->count);
    return index->function_base + (uint64_t)index->entries[position].function;
}

uint64_t cfi_index_fde(const struct cfi_index *index, size_t position)
{
    assert(position < index->count);
    return index->fde_base + (uint64_t)index->entries[position].fde;
}

size_t cfi_index_rank(const struct cfi_index *index, uint64_t address)
{
    size_t first = SIGNPOST_STEP *
                   PARTITION_POINT(i, index->count / SIGNPOST_STEP,
                                   index->function_base + (uint64_t)index->signposts[i] <= address);
    size_t count = MIN(SIGNPOST_STEP, index->count - first);
    return first + PARTITION_POINT(i, count, cfi_index_function(index, first + i) <= address);
}
