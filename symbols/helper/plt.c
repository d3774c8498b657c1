#include "symbols/helper/plt.h"

#include "symbols/cursor.h"
#include "symbols/helper/libelf_handle.h"
#include "symbols/index.h"

enum { USUAL_STUB = 16, SHORT_STUB = 8, MAX_TABLES = 8, RELOCATIONS_AT_ONCE = 4096 };

struct relocation {
    size_t symbols; /* the section of `symbol` */
    uint32_t symbol;
    uint64_t addend;
};

struct plt {
    const struct elf_file *file;
    Elf64_Shdr tables[MAX_TABLES];
    size_t table_count;
    uint64_t got;  /* what %ebx points to in 32-bit x86 code */
    GArray *slots; /* an index whose names are positions in `relocations`; read on first need */
    GArray *relocations;
    char *callee; /* the last one found */
};

struct plt *plt_new(const struct elf_file *file)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct plt *plt = g_new0(struct plt, 1);
    plt->file = file;
    Elf64_Shdr header;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (elf_file_section_named(file, names[i], &header))
            plt->tables[plt->table_count++] = header;
    if (elf_file_section_named(file, ".got.plt", &header) ||
        elf_file_section_named(file, ".got", &header))
        plt->got = header.sh_addr;
    return plt;
}

void plt_free(struct plt *plt)
{
    if (!plt)
        return;
    g_clear_pointer(&plt->slots, g_array_unref);
    g_clear_pointer(&plt->relocations, g_array_unref);
    g_free(plt->callee);
    g_free(plt);
}

static bool fills_a_slot(unsigned machine, const GElf_Rela *entry)
{
    uint64_t type = GELF_R_TYPE(entry->r_info);
    if (machine == EM_AARCH64)
        return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT ||
               type == R_AARCH64_IRELATIVE;
    /* The first two have the same numbers on both kinds of x86. */
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
           type == (machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *entry)
{
    GElf_Rel bare;
    if (gelf_getrela(data, index, entry))
        return true;
    if (!gelf_getrel(data, index, &bare))
        return false;
    *entry = (GElf_Rela){.r_offset = bare.r_offset, .r_info = bare.r_info};
    return true;
}

/* Tables can be megabytes, and libelf frees what it has read only with the handle. */
static Elf_Data *read_entries(const struct plt *plt, Elf **handle, const Elf64_Shdr *table,
                              Elf_Type type, uint64_t first, uint64_t most)
{
    *handle = libelf_open(plt->file);
    size_t size = gelf_fsize(*handle, type, 1, EV_CURRENT);
    size_t count = size ? table->sh_size / size : 0;
    return first < count ? elf_getdata_rawchunk(*handle, (int64_t)(table->sh_offset + first * size),
                                                MIN(most, count - first) * size, type)
                         : NULL;
}

/* False at the end of the table. */
static bool add_slots(struct plt *plt, const Elf64_Shdr *table, uint64_t first)
{
    Elf *handle;
    Elf_Data *data =
        read_entries(plt, &handle, table, table->sh_type == SHT_RELA ? ELF_T_RELA : ELF_T_REL,
                     first, RELOCATIONS_AT_ONCE);
    GElf_Rela entry;
    int i = 0;
    for (; read_relocation(data, i, &entry); i++) {
        if (!fills_a_slot(plt->file->header.e_machine, &entry))
            continue;
        struct range slot = range_make(entry.r_offset, 1, 0, plt->relocations->len);
        struct relocation relocation = {table->sh_link, (uint32_t)GELF_R_SYM(entry.r_info),
                                        (uint64_t)entry.r_addend};
        g_array_append_val(plt->slots, slot);
        g_array_append_val(plt->relocations, relocation);
    }
    elf_end(handle);
    return i == RELOCATIONS_AT_ONCE;
}

static void load_relocations(struct plt *plt)
{
    plt->slots = index_new();
    plt->relocations = g_array_new(FALSE, FALSE, sizeof(struct relocation));
    size_t budget = ELF_MAX_TABLE;
    Elf64_Shdr header;
    for (size_t i = 1; elf_file_section_at(plt->file, i, &header); i++) {
        if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
            !(header.sh_flags & SHF_ALLOC) || header.sh_size > budget)
            continue;
        budget -= header.sh_size;
        for (uint64_t first = 0; add_slots(plt, &header, first);)
            first += RELOCATIONS_AT_ONCE;
    }
    index_sort(plt->slots);
}

static bool skip_if(struct cursor *in, const char *bytes, size_t size)
{
    return in->left >= size && memcmp(in->at, bytes, size) == 0 && cursor_take(in, size);
}

/* [endbr] [mold's load of the index] [bnd] jmp *slot */
static uint64_t x86_slot(const struct plt *plt, struct stub *stub, uint64_t address,
                         const Elf64_Shdr *table)
{
    uint8_t code[USUAL_STUB] = {0};
    stub->start = address - (address - table->sh_addr) % SHORT_STUB;
    elf_file_read(plt->file, stub->start, code, SHORT_STUB);
    stub->size = SHORT_STUB;
    if (code[0] != 0xff || memcmp(code + 6, "\x66\x90", 2) != 0) {
        stub->start = address - (address - table->sh_addr) % USUAL_STUB;
        stub->size = USUAL_STUB;
        elf_file_read(plt->file, stub->start, code, USUAL_STUB);
    }
    struct cursor in = cursor_over(code, sizeof code);
    if (skip_if(&in, "\xf3\x0f\x1e", 3))
        cursor_u8(&in);
    if (skip_if(&in, "\x41\xbb", 2) || skip_if(&in, "\xb9", 1))
        cursor_u32(&in);
    skip_if(&in, "\xf2", 1);
    bool from_got = skip_if(&in, "\xff\xa3", 2);
    if (!from_got && !skip_if(&in, "\xff\x25", 2))
        return 0;
    uint64_t operand = (uint64_t)(int64_t)cursor_i32(&in);
    if (plt->file->header.e_machine == EM_386)
        return (uint32_t)(operand + (from_got ? plt->got : 0));
    return stub->start + (uint64_t)(in.at - code) + operand;
}

/* [bti] adrp x16, page; ldr x17, [x16, offset]; add; [aut]; br x17 */
static uint64_t arm64_slot(const struct plt *plt, struct stub *stub, uint64_t address,
                           const Elf64_Shdr *table)
{
    const uint32_t bti = 0xd503245f;
    uint32_t code[2] = {0};
    elf_file_read(plt->file, address & ~UINT64_C(3), code, sizeof *code);
    uint64_t at = (address & ~UINT64_C(3)) + (*code == bti ? 4 : 0);
    for (int back = 0; back < 6 && at >= table->sh_addr; back++, at -= 4) {
        if (!elf_file_read(plt->file, at, code, sizeof code) ||
            (code[0] & 0x9f00001f) != 0x90000010)
            continue;
        int32_t pages = (int32_t)((code[0] >> 5 & 0x7ffff) << 13 | (code[0] >> 29 & 3) << 11) >> 11;
        *stub = (struct stub){.start = MIN(at, address), .size = MAX(USUAL_STUB, address + 4 - at)};
        return (at & ~UINT64_C(0xfff)) + (uint64_t)((int64_t)pages * 4096) +
               (uint64_t)(code[1] >> 10 & 0xfff) * 8;
    }
    return 0;
}

static char *name_of(const struct plt *plt, const struct relocation *relocation)
{
    Elf64_Shdr symbols, strings;
    if (!elf_file_section_at(plt->file, relocation->symbols, &symbols) ||
        !elf_file_section_at(plt->file, symbols.sh_link, &strings))
        return NULL;
    Elf *handle;
    GElf_Sym symbol;
    bool found = gelf_getsym(read_entries(plt, &handle, &symbols, ELF_T_SYM, relocation->symbol, 1),
                             0, &symbol);
    elf_end(handle);
    return found ? elf_file_string(plt->file, &strings, symbol.st_name) : NULL;
}

static const Elf64_Shdr *table_of(const struct plt *plt, uint64_t address)
{
    for (const Elf64_Shdr *table = plt->tables; table < plt->tables + plt->table_count; table++)
        if (address - table->sh_addr < table->sh_size)
            return table;
    return NULL;
}

bool plt_contains(const struct plt *plt, uint64_t address)
{
    return table_of(plt, address) != NULL;
}

bool plt_find(struct plt *plt, uint64_t address, struct stub *stub)
{
    const Elf64_Shdr *table = table_of(plt, address);
    if (!table)
        return false;
    if (!plt->slots)
        load_relocations(plt);
    *stub = (struct stub){0};
    uint64_t address_of_slot = (plt->file->header.e_machine == EM_AARCH64 ? arm64_slot : x86_slot)(
        plt, stub, address, table);
    const struct range *slot = address_of_slot ? index_find(plt->slots, address_of_slot) : NULL;
    if (!slot) {
        *stub = (struct stub){.start = table->sh_addr, .size = table->sh_size};
        return true;
    }
    const struct relocation *relocation =
        &g_array_index(plt->relocations, struct relocation, slot->name);
    g_free(plt->callee);
    stub->callee = plt->callee = relocation->symbol ? name_of(plt, relocation) : NULL;
    stub->resolver = relocation->symbol ? 0 : relocation->addend;
    return true;
}
