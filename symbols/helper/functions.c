#include "symbols/helper/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <unistd.h>

#include "symbols/cursor.h"

enum { INDEX_HEADER = 12, LARGEST_CIE = 256, FDE_START = 8 };

/* As in .eh_frame_hdr: where a function and its description are, counted from `base`. */
struct entry {
    int32_t function, description;
};

/* .eh_frame can be megabytes, of which a profile needs a few bytes for each sampled function. */
struct functions {
    const struct elf_file *file;
    Elf64_Shdr frames;
    GBytes *memory;
    const struct entry *entries; /* by function */
    size_t count;
    uint64_t base;
    uint64_t cie;     /* the offset of the last one read + 1, */
    uint8_t encoding; /* and how its entries encode their addresses */
};

static uint64_t read_value(struct cursor *in, uint8_t encoding, bool is_wide)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return is_wide ? cursor_u64(in) : cursor_u32(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int64_t)cursor_i32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        in->failed = true;
        return 0;
    }
}

static uint8_t encoding_of(const Dwarf_CIE *cie, bool is_wide)
{
    struct cursor in = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        uint8_t encoding = strchr("LPR", *letter) ? cursor_u8(&in) : 0;
        if (*letter == 'P')
            read_value(&in, encoding, is_wide);
        if (*letter == 'R')
            return in.failed ? DW_EH_PE_omit : encoding;
    }
    return DW_EH_PE_absptr;
}

static size_t read_frames(const struct functions *functions, uint64_t at, void *bytes, size_t size)
{
    const Elf64_Shdr *frames = &functions->frames;
    ssize_t got = at < frames->sh_size
                      ? pread(functions->file->fd, bytes, MIN(size, frames->sh_size - at),
                              (off_t)(frames->sh_offset + at))
                      : 0;
    return (size_t)MAX(got, 0);
}

static void read_cie(struct functions *functions, uint64_t at, bool is_wide)
{
    uint64_t bytes[LARGEST_CIE / sizeof(uint64_t)];
    Elf_Data data = {bytes, ELF_T_BYTE, .d_size = read_frames(functions, at, bytes, sizeof bytes)};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    bool is_cie =
        dwarf_next_cfi(functions->file->header.e_ident, &data, true, 0, &next, &entry) == 0 &&
        dwarf_cfi_cie_p(&entry);
    functions->cie = at + 1;
    functions->encoding = is_cie ? encoding_of(&entry.cie, is_wide) : DW_EH_PE_omit;
}

struct description {
    uint64_t start, size; /* of the function; the size is 0 when this describes none */
    uint64_t next;        /* the offset of what follows, or 0 */
};

static struct description describe(struct functions *functions, uint64_t at)
{
    uint8_t bytes[FDE_START + 2 * sizeof(uint64_t)];
    struct cursor in = cursor_over(bytes, read_frames(functions, at, bytes, sizeof bytes));
    uint32_t length = cursor_u32(&in), back_to_cie = cursor_u32(&in);
    bool is_wide = functions->file->is_64_bit;
    struct description description = {.next = in.failed || !length ? 0 : at + 4 + length};
    if (!description.next || !back_to_cie)
        return description;
    if (functions->cie != at + 4 - back_to_cie + 1)
        read_cie(functions, at + 4 - back_to_cie, is_wide);
    uint8_t relation = functions->encoding & 0xf0;
    description.start = read_value(&in, functions->encoding, is_wide) +
                        (relation ? functions->frames.sh_addr + at + FDE_START : 0);
    uint64_t size = read_value(&in, functions->encoding, is_wide);
    description.size = in.failed || (relation && relation != DW_EH_PE_pcrel) ? 0 : size;
    return description;
}

static bool take_index(struct functions *functions)
{
    Elf64_Shdr header;
    g_autoptr(GBytes) index = elf_file_contents(
        functions->file, elf_file_section_named(functions->file, ".eh_frame_hdr", &header));
    size_t size = 0;
    const uint8_t *bytes = index ? g_bytes_get_data(index, &size) : NULL;
    if (size <= INDEX_HEADER || (bytes[1] & 7) != DW_EH_PE_udata4 || bytes[2] != DW_EH_PE_udata4 ||
        bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    struct cursor count = cursor_over(bytes + 8, 4);
    size_t listed = cursor_u32(&count) * sizeof(struct entry);
    functions->memory =
        g_bytes_new_from_bytes(index, INDEX_HEADER, MIN(listed, size - INDEX_HEADER));
    functions->base = header.sh_addr;
    return true;
}

static int by_function(const void *a, const void *b)
{
    int32_t first = ((const struct entry *)a)->function,
            second = ((const struct entry *)b)->function;
    return (first > second) - (first < second);
}

/* Static programs often have no index. */
static void make_index(struct functions *functions)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    functions->base = functions->frames.sh_addr;
    struct description found;
    for (uint64_t at = 0; at <= ELF_MAX_TABLE && (found = describe(functions, at)).next;
         at = found.next)
        if (found.size)
            g_array_append_vals(
                entries, &(struct entry){(int32_t)(found.start - functions->base), (int32_t)at}, 1);
    g_array_sort(entries, by_function);
    functions->memory = g_bytes_new(entries->data, entries->len * sizeof(struct entry));
}

struct functions *functions_load(const struct elf_file *file)
{
    struct functions *functions = g_new0(struct functions, 1);
    functions->file = file;
    if (!elf_file_section_named(file, ".eh_frame", &functions->frames))
        return functions;
    if (!take_index(functions))
        make_index(functions);
    functions->entries = g_bytes_get_data(functions->memory, &functions->count);
    functions->count /= sizeof *functions->entries;
    return functions;
}

void functions_free(struct functions *functions)
{
    if (functions)
        g_bytes_unref(functions->memory);
    g_free(functions);
}

static uint64_t address_of(const struct functions *functions, int32_t distance)
{
    return functions->base + (uint64_t)(int64_t)distance;
}

size_t functions_position(const struct functions *functions, uint64_t address)
{
    size_t next = 0;
    for (size_t high = functions->count; next < high;) {
        size_t middle = (next + high) / 2;
        if (address_of(functions, functions->entries[middle].function) <= address)
            next = middle + 1;
        else
            high = middle;
    }
    return next;
}

bool functions_find(struct functions *functions, uint64_t address, uint64_t *start, uint64_t *end)
{
    size_t next = functions_position(functions, address);
    struct description before = {0};
    if (next)
        before =
            describe(functions, address_of(functions, functions->entries[next - 1].description) -
                                    functions->frames.sh_addr);
    bool covers = address - before.start < before.size;
    *start = before.start + (covers ? 0 : before.size);
    *end = covers                    ? before.start + before.size
           : next < functions->count ? address_of(functions, functions->entries[next].function)
                                     : UINT64_MAX;
    return covers;
}
