#include "symbols/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/cursor.h"

struct section {
    const uint8_t *bytes;
    uint64_t address;
    bool is_wide;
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

/* How the entries that belong to this CIE encode their addresses. */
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

static void add_function(GArray *index, const struct section *section, const Dwarf_FDE *fde,
                         uint8_t encoding)
{
    struct cursor in = cursor_over(fde->start, (size_t)(fde->end - fde->start));
    uint64_t start = read_value(&in, encoding, section->is_wide);
    uint64_t size = read_value(&in, encoding, section->is_wide);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        start += section->address + (uint64_t)(fde->start - section->bytes);
    else if (encoding & 0xf0)
        return;
    struct range range = range_make(start, size, 0, 0);
    if (!in.failed && size)
        g_array_append_val(index, range);
}

GArray *functions_from_eh_frame(const struct elf_file *file)
{
    GArray *index = index_new();
    GElf_Shdr header;
    g_autoptr(GBytes) contents =
        elf_file_contents(file, elf_file_section_named(file, ".eh_frame", &header));
    if (!contents)
        return index;
    Elf_Data data = {.d_type = ELF_T_BYTE};
    data.d_buf = (void *)g_bytes_get_data(contents, &data.d_size);
    struct section section = {data.d_buf, header.sh_addr, gelf_getclass(file->elf) == ELFCLASS64};
    g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL); /* by the offset of the CIE */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         dwarf_next_cfi(file->header.e_ident, &data, true, at, &next, &entry) == 0 && next > at;
         at = next) {
        void *encoding;
        if (dwarf_cfi_cie_p(&entry))
            g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
                                GINT_TO_POINTER(encoding_of(&entry.cie, section.is_wide)));
        else if (g_hash_table_lookup_extended(encodings, GSIZE_TO_POINTER(entry.fde.CIE_pointer),
                                              NULL, &encoding))
            add_function(index, &section, &entry.fde, (uint8_t)GPOINTER_TO_INT(encoding));
    }
    index_sort(index);
    return index;
}
