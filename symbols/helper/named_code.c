#include "symbols/helper/named_code.h"

#include "symbols/helper/demangler.h"
#include "symbols/helper/libelf_handle.h"
#include "symbols/helper/requests.h"
#include "symbols/lookup.h"

static void search_table(const struct elf_file *file, unsigned type, const char *name,
                         GArray *found)
{
    Elf64_Shdr header;
    size_t section = elf_file_section_typed(file, type, &header);
    if (!section || header.sh_size > ELF_MAX_TABLE)
        return;
    Elf *elf = libelf_open(file);
    Elf_Data *data = elf_getdata(elf_getscn(elf, section), NULL);
    g_autofree char *word = lookup_telling_word(name);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        unsigned kind = GELF_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx == SHN_UNDEF ||
            (kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE))
            continue;
        const char *written = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!written || !*written || !strstr(written, word) ||
            !lookup_matches(written, name, demangle))
            continue;
        struct named_code code = {
            .address = symbol.st_value,
            .is_cold = g_regex_match_simple("\\.cold(\\.[0-9]+)?$", written, G_REGEX_RAW, 0) &&
                       !strstr(name, ".cold"),
            .is_resolver = kind == STT_GNU_IFUNC,
        };
        g_array_append_val(found, code);
    }
    elf_end(elf);
}

void serve_is_exported(struct request *request)
{
    g_autoptr(ElfFile) file = elf_file_new(request_take_file(request, 0));
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct named_code));
    if (file)
        search_table(file, SHT_DYNSYM, cursor_string(&request->arguments), found);
    message_add_u8(request->reply, found->len > 0);
}

void serve_address_of(struct request *request)
{
    g_autoptr(ElfFile) file = elf_file_new(request_take_file(request, 0));
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct named_code));
    if (file)
        search_table(file, SHT_SYMTAB, cursor_string(&request->arguments), found);
    message_add_u64(request->reply,
                    found->len == 1 ? g_array_index(found, struct named_code, 0).address : 0);
}

void lookup_in_symbols(const struct elf_file *file, const char *name, GArray *found)
{
    if (!file)
        return;
    search_table(file, SHT_DYNSYM, name, found);
    search_table(file, SHT_SYMTAB, name, found);
}

void lookup_in_go(const struct elf_file *file, const struct go_table *table, const char *name,
                  GArray *found)
{
    enum { ALIGNMENT = 16 };
    Elf64_Shdr text;
    if (!table || !elf_file_section_named(file, ".text", &text))
        return;
    g_autofree char *word = lookup_telling_word(name);
    for (uint64_t at = 0; at < MIN(text.sh_size, (uint64_t)file->status.st_size);) {
        struct symbol symbol;
        if (!go_table_find(table, text.sh_addr + at, &symbol)) {
            at += ALIGNMENT;
            continue;
        }
        if (strstr(symbol.name, word) && lookup_matches(symbol.name, name, demangle))
            g_array_append_vals(found, &(struct named_code){.address = symbol.start}, 1);
        at = symbol.start + symbol.size - text.sh_addr;
    }
}
