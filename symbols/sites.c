#include "symbols/sites.h"

#include "symbols/helper.h"

/* A short name can have most of a large file's symbols demangled. */
enum { SEARCH_SECONDS = 60, LONGEST_OBSTACLE = 200 };

static void clear_site(void *site)
{
    g_free(((struct site *)site)->callee);
}

struct sites *sites_new(void)
{
    struct sites *sites = g_new0(struct sites, 1);
    sites->list = g_array_new(FALSE, FALSE, sizeof(struct site));
    g_array_set_clear_func(sites->list, clear_site);
    return sites;
}

void sites_free(struct sites *sites)
{
    g_array_unref(sites->list);
    g_free(sites);
}

/* False unless every site is in the file's code. */
static bool read_sites(struct cursor in, const struct elf_file *file, struct sites *sites)
{
    sites->has_resolver = cursor_u8(&in);
    const char *obstacle = message_take_optional(&in);
    if (in.failed || (obstacle && strlen(obstacle) > LONGEST_OBSTACLE))
        return false;
    sites->obstacle = g_intern_string(obstacle);
    while (in.left) {
        struct site site = {.offset = cursor_u64(&in)};
        uint8_t kind = cursor_u8(&in);
        site.is_shared = cursor_u8(&in);
        site.is_go = cursor_u8(&in);
        site.is_stepped = cursor_u8(&in);
        site.condition = cursor_u8(&in);
        site.result_register = cursor_u8(&in);
        const char *callee = message_take_optional(&in);
        uint64_t address;
        if (in.failed || kind > SITE_JUMP || site.condition > SITE_CONDITIONS ||
            site.result_register >= SITE_REGISTERS ||
            !elf_file_address(file, site.offset, &address))
            return false;
        site.kind = kind;
        site.callee = g_strdup(callee);
        g_array_append_val(sites->list, site);
    }
    return true;
}

/* Each request takes the name, the file, and its debug file if there is one. */
static struct helper_call call_about(enum helper_request request, const char *name,
                                     GByteArray *arguments, const struct elf_file *file,
                                     const struct elf_file *debug)
{
    message_add_string(arguments, name);
    return (struct helper_call){.request = request,
                                .arguments = arguments,
                                .files = {file->fd, debug ? debug->fd : -1},
                                .file_count = 2,
                                .seconds = SEARCH_SECONDS,
                                .needs_capstone = true};
}

static struct sites *ask_for_sites(enum helper_request request, const struct elf_file *file,
                                   const struct elf_file *debug, const char *name,
                                   const char **trouble)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    struct helper_call call = call_about(request, name, arguments, file, debug);
    g_autoptr(GBytes) reply = helper_call(&call, trouble);
    if (!reply)
        return NULL;
    struct sites *sites = sites_new();
    if (read_sites(message_cursor(reply), file, sites))
        return sites;
    sites_free(sites);
    *trouble = helper_reject_reply();
    return NULL;
}

struct sites *sites_find(const struct elf_file *file, const char *path,
                         const struct debug_search *search, const char *name, const char **trouble)
{
    *trouble = NULL;
    g_autoptr(ElfFile) debug =
        debug_file_find(file, path, search) ?: debug_file_embedded(file, trouble);
    return *trouble ? NULL : ask_for_sites(HELPER_SITES, file, debug, name, trouble);
}

struct sites *sites_find_cheap(const struct elf_file *file, uint64_t address, const char **trouble)
{
    g_autofree char *name = g_strdup_printf("0x%lx", address);
    return ask_for_sites(HELPER_CHEAP_SITES, file, NULL, name, trouble);
}

/* The codes come in pairs, of which the second is the opposite of the first. */
bool site_condition_holds(uint8_t condition, uint64_t flags)
{
    if (!condition)
        return true;
    bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1,
         overflow = flags >> 11 & 1, less = sign != overflow;
    const bool firsts[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    unsigned code = (condition - 1U) % SITE_CONDITIONS;
    return firsts[code / 2] != code % 2;
}

const char *site_register_name(uint8_t number)
{
    static const char *const names[SITE_REGISTERS] = {"ax",  "cx",  "dx",  "bx", "sp",  "bp",
                                                      "si",  "di",  "r8",  "r9", "r10", "r11",
                                                      "r12", "r13", "r14", "r15"};
    g_assert(number < SITE_REGISTERS);
    return names[number];
}

bool sites_may_be_exported(const struct elf_file *file, const char *name)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    struct helper_call call = call_about(HELPER_IS_EXPORTED, name, arguments, file, NULL);
    const char *trouble;
    g_autoptr(GBytes) reply = helper_call(&call, &trouble);
    struct cursor in = message_cursor(reply);
    return cursor_u8(&in) || in.failed;
}
