#include "symbols/lookup.h"

#define WORD_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* A ".part" is left out: its function calls it, so one call would count twice. */
static bool is_clone_suffix(const char *suffix)
{
    return g_regex_match_simple(
        "^(\\.(constprop|isra|lto_priv|llvm|__uniq|specialized|localalias|cold|abi0|[0-9]+))+$",
        suffix, G_REGEX_RAW, 0);
}

static char *without_suffixes(const char *symbol)
{
    char *name = g_strndup(symbol, strcspn(symbol, "@"));
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        /* In a Go name, which has dots of its own, a number tells a closure inside the function. */
        if (is_clone_suffix(dot) && (dot == strchr(name, '.') || !g_ascii_isdigit(dot[1]))) {
            *dot = '\0';
            break;
        }
    }
    return name;
}

/* Cuts "f(int) const" to "f". */
static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    if (!at || strstr(at, "::"))
        return;
    for (int depth = 0; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            return;
        }
    }
}

/* Removes template arguments and ABI tags. An operator's own brackets stay. */
static void cut_arguments(char *name)
{
    const char *end = strstr(name, "operator") ?: name + strlen(name), *from = name;
    char *to = name;
    for (int depth = 0; from < end; from++) {
        depth += *from == '<' || *from == '[';
        if (!depth)
            *to++ = *from;
        depth -= depth && (*from == '>' || *from == ']');
    }
    memmove(to, from, strlen(from) + 1);
}

static bool equals_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* A template function's name starts with the type of its result. */
static bool equals_but_for_result(const char *plain, const char *name)
{
    int depth = 0;
    for (const char *at = plain; *at && !g_str_has_prefix(at, "operator"); at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (*at == ' ' && !depth && equals_but_for_spaces(at, name))
            return true;
    }
    return equals_but_for_spaces(plain, name);
}

bool lookup_matches(const char *symbol, const char *name)
{
    g_autofree char *base = without_suffixes(symbol), *shown = symbol_demangle(symbol);
    if (g_str_equal(symbol, name) || g_str_equal(base, name) || equals_but_for_spaces(shown, name))
        return true;
    g_autofree char *plain = symbol_demangle(base);
    if (equals_but_for_result(plain, name))
        return true;
    /* Go writes a method's receiver in parentheses. */
    if (!g_str_equal(plain, base))
        cut_parameters(plain);
    if (equals_but_for_result(plain, name))
        return true;
    cut_arguments(plain);
    return equals_but_for_result(plain, name);
}

/* A piece of the name that every mangling of it holds, so that few symbols need demangling. */
static char *telling_word(const char *name)
{
    char *word = g_strdup(strstr(name, "operator") ? "" : name);
    cut_parameters(word);
    cut_arguments(word);
    size_t start = strlen(word);
    while (start && strchr(WORD_CHARACTERS, word[start - 1]))
        start--;
    return memmove(word, word + start, strlen(word + start) + 1);
}

static void search_table(const struct elf_file *file, unsigned type, const char *name,
                         GArray *found)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section_typed(file, type, &header);
    Elf_Data *data = section && header.sh_size <= ELF_MAX_TABLE ? elf_getdata(section, NULL) : NULL;
    g_autofree char *word = telling_word(name);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        unsigned kind = GELF_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx == SHN_UNDEF ||
            (kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE))
            continue;
        const char *written = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!written || !*written || !strstr(written, word) || !lookup_matches(written, name))
            continue;
        struct named_code code = {
            .address = symbol.st_value,
            .is_cold = g_regex_match_simple("\\.cold(\\.[0-9]+)?$", written, G_REGEX_RAW, 0) &&
                       !strstr(name, ".cold"),
            .is_resolver = kind == STT_GNU_IFUNC,
        };
        g_array_append_val(found, code);
    }
}

bool lookup_is_exported(const struct elf_file *file, const char *name)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct named_code));
    search_table(file, SHT_DYNSYM, name, found);
    return found->len > 0;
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
    GElf_Shdr text;
    if (!table || !elf_file_section_named(file, ".text", &text))
        return;
    g_autofree char *word = telling_word(name);
    for (uint64_t at = 0; at < MIN(text.sh_size, (uint64_t)file->status.st_size);) {
        struct symbol symbol;
        if (!go_table_find(table, text.sh_addr + at, &symbol)) {
            at += ALIGNMENT;
            continue;
        }
        if (strstr(symbol.name, word) && lookup_matches(symbol.name, name))
            g_array_append_vals(found, &(struct named_code){.address = symbol.start}, 1);
        at = symbol.start + symbol.size - text.sh_addr;
    }
}
