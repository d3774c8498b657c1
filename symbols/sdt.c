#include "symbols/sdt.h"

#include "symbols/cursor.h"

#define WORD_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum { NOTE_TYPE = 3, MOST_SITES = 65536, MOST_OPERANDS = 12 };

static void clear_site(void *pointer)
{
    struct sdt_site *site = pointer;
    g_free(site->provider);
    g_free(site->name);
    g_strfreev(site->operands);
}

static bool is_word(const char *text)
{
    return *text && !text[strspn(text, WORD_CHARACTERS "-.")];
}

/* arm64 has spaces within an operand too, between brackets. */
static char **split_operands(const char *text)
{
    GPtrArray *operands = g_ptr_array_new();
    for (text += strspn(text, " "); *text && operands->len < MOST_OPERANDS;
         text += strspn(text, " ")) {
        size_t length = strcspn(text, " [");
        if (text[length] == '[') {
            length += strcspn(text + length, "]");
            length += strcspn(text + length, " ");
        }
        g_ptr_array_add(operands, g_strndup(text, length));
        text += length;
    }
    g_ptr_array_add(operands, NULL);
    return (char **)g_ptr_array_free(operands, FALSE);
}

/* The kernel writes to a semaphore, so it must be in writable data. */
static bool find_semaphore(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && address >= segment->p_vaddr &&
            address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

static uint64_t read_address(const struct elf_file *file, struct cursor *in)
{
    return file->is_64_bit ? cursor_u64(in) : cursor_u32(in);
}

/* `base` is where .stapsdt.base is now, or 0. A file that was moved after linking has moved it. */
static void add_site(GArray *sites, const struct elf_file *file, uint64_t base, struct cursor in)
{
    uint64_t address = read_address(file, &in);
    uint64_t linked_base = read_address(file, &in);
    uint64_t semaphore = read_address(file, &in);
    const char *provider = cursor_string(&in);
    const char *name = cursor_string(&in);
    const char *operands = cursor_string(&in);
    uint64_t shift = base && linked_base ? base - linked_base : 0, left;
    struct sdt_site site = {.address = address + shift};
    if (in.failed || !is_word(provider) || !is_word(name) ||
        !elf_file_offset(file, site.address, &site.offset, &left) ||
        (semaphore && !find_semaphore(file, semaphore + shift, &site.semaphore_offset)))
        return;
    site.provider = g_strdup(provider);
    site.name = g_strdup(name);
    site.operands = split_operands(operands);
    g_array_append_val(sites, site);
}

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + 3) / 4 * 4;
}

GArray *sdt_sites(const struct elf_file *file)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct sdt_site));
    g_array_set_clear_func(sites, clear_site);
    Elf64_Shdr header;
    g_autoptr(GBytes) notes =
        elf_file_contents(file, elf_file_section_named(file, ".note.stapsdt", &header));
    if (!notes)
        return sites;
    uint64_t base = elf_file_section_named(file, ".stapsdt.base", &header) ? header.sh_addr : 0;
    struct cursor in = cursor_over(g_bytes_get_data(notes, NULL), g_bytes_get_size(notes));
    while (in.left && sites->len < MOST_SITES) {
        uint32_t owner_size = cursor_u32(&in);
        uint32_t size = cursor_u32(&in);
        uint32_t type = cursor_u32(&in);
        const void *owner = cursor_take(&in, padded(owner_size));
        const void *description = cursor_take(&in, size);
        if (!in.failed && type == NOTE_TYPE && owner_size == sizeof "stapsdt" &&
            memcmp(owner, "stapsdt", owner_size) == 0)
            add_site(sites, file, base, cursor_over(description, size));
        cursor_take(&in, padded(size) - size);
    }
    return sites;
}

/* Each of these steps over what it accepts. */
static bool take(const char **at, const char *expected)
{
    if (!g_str_has_prefix(*at, expected))
        return false;
    *at += strlen(expected);
    return true;
}

static bool take_number(const char **at, int64_t *number)
{
    if (!g_ascii_isdigit((*at)[**at == '-' || **at == '+']))
        return false;
    char *end;
    *number = (int64_t)g_ascii_strtoull(*at, &end, 0);
    *at = end;
    return true;
}

static bool take_name(const char **at, struct sdt_operand *operand)
{
    size_t length = strspn(*at, WORD_CHARACTERS ".");
    if (!length || length >= sizeof operand->name)
        return false;
    g_strlcpy(operand->name, *at, length + 1);
    *at += length;
    return true;
}

/* Whether the name is the letter, a number from `least` to `most`, and one of `ends` or nothing. */
static bool is_numbered(const char *name, char letter, unsigned least, unsigned most,
                        const char *ends, unsigned *number)
{
    if (*name != letter || !g_ascii_isdigit(name[1]))
        return false;
    char *end;
    uint64_t value = g_ascii_strtoull(name + 1, &end, 10);
    *number = (unsigned)value;
    return value >= least && value <= most && (!*end || (!end[1] && strchr(ends, *end)));
}

static bool take_x86_register(const char **at, struct sdt_operand *operand)
{
    static const char *const parts[][4] = {
        {"ax", "rax", "eax", "al"},  {"bx", "rbx", "ebx", "bl"},  {"cx", "rcx", "ecx", "cl"},
        {"dx", "rdx", "edx", "dl"},  {"si", "rsi", "esi", "sil"}, {"di", "rdi", "edi", "dil"},
        {"bp", "rbp", "ebp", "bpl"}, {"sp", "rsp", "esp", "spl"}};
    if (!take(at, "%") || !take_name(at, operand))
        return false;
    unsigned number;
    if (is_numbered(operand->name, 'r', 8, 15, "dwb", &number)) {
        g_snprintf(operand->name, sizeof operand->name, "r%u", number);
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(parts[i]); j++) {
            if (g_str_equal(operand->name, parts[i][j])) {
                g_strlcpy(operand->name, parts[i][0], sizeof operand->name);
                return true;
            }
        }
    }
    return false;
}

/* $5, %eax, -8(%rbp), or a variable: name(%rip), 8+name(%rip) or name+8(%rip). */
static bool take_x86_place(const char **at, struct sdt_operand *operand)
{
    if (take(at, "$")) {
        operand->kind = SDT_CONSTANT;
        return take_number(at, &operand->number);
    }
    if (**at == '%') {
        operand->kind = SDT_REGISTER;
        return take_x86_register(at, operand);
    }
    bool has_distance = take_number(at, &operand->number);
    if (take(at, "(")) {
        operand->kind = SDT_MEMORY;
        return take_x86_register(at, operand) && take(at, ")");
    }
    operand->kind = SDT_VARIABLE;
    if ((has_distance && !take(at, "+")) || !take_name(at, operand))
        return false;
    if (!has_distance)
        take_number(at, &operand->number);
    return take(at, "(%rip)");
}

static bool take_arm_register(const char **at, struct sdt_operand *operand)
{
    if (!take_name(at, operand))
        return false;
    unsigned number;
    if (!is_numbered(operand->name, 'x', 0, 30, "", &number) &&
        !is_numbered(operand->name, 'w', 0, 30, "", &number))
        return g_str_equal(operand->name, "sp");
    g_snprintf(operand->name, sizeof operand->name, "x%u", number);
    return true;
}

/* 5, x0, [x0] or [sp, 12]. */
static bool take_arm_place(const char **at, struct sdt_operand *operand)
{
    take(at, "#");
    if (take_number(at, &operand->number) || take(at, "xzr") || take(at, "wzr")) {
        operand->kind = SDT_CONSTANT;
        return true;
    }
    if (!take(at, "[")) {
        operand->kind = SDT_REGISTER;
        return take_arm_register(at, operand);
    }
    operand->kind = SDT_MEMORY;
    if (!take_arm_register(at, operand))
        return false;
    if (take(at, ",")) {
        *at += strspn(*at, " #");
        if (!take_number(at, &operand->number))
            return false;
    }
    return take(at, "]");
}

bool sdt_parse_operand(const char *text, unsigned elf_machine, struct sdt_operand *operand)
{
    *operand = (struct sdt_operand){.size = elf_machine == EM_386 ? 4 : 8};
    if (strchr(text, '@')) {
        operand->is_signed = take(&text, "-");
        if (!*text || !strchr("1248", *text) || text[1] != '@')
            return false;
        operand->size = (unsigned)(*text - '0');
        text += 2;
    }
    bool is_known =
        elf_machine == EM_AARCH64 ? take_arm_place(&text, operand) : take_x86_place(&text, operand);
    return is_known && !*text;
}
