#include "symbols/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>

#include "symbols/cursor.h"
#include "symbols/index.h"

enum {
    USUAL_SYMBOLS = 128 * 1024,
    HIDDEN_AFTER = 2000, /* this many lines of zeroes; a few per-CPU symbols really are at zero */
    LAST_SIZE = 4096,    /* the list has no sizes: a symbol with no successor ends with its page */
    MAX_GAP = 1 << 20,   /* and a successor further away than this is no successor */
};

/*
 * The kernel spends more time writing the list than viewer spends on all else in a short run. The
 * core image comes first and in address order, so the list is read only as far as lookups need.
 */
struct kallsyms {
    FILE *stream; /* NULL once it has all been read */
    GArray *index;
    GString *strings; /* name, NUL, module, NUL */
    uint64_t reached; /* the last address read in the core image */
    size_t lines;
    uint64_t core_start;
    uint64_t shift; /* from the addresses in the list to those that are looked up */
    char *path;
    bool is_outdated;
    char buffer[16384]; /* for /proc, stdio would read a kilobyte at a time */
};

static void start_reading(struct kallsyms *kallsyms)
{
    g_clear_pointer(&kallsyms->stream, fclose);
    kallsyms->stream = kallsyms->path ? fopen(kallsyms->path, "re") : NULL;
    if (kallsyms->stream)
        setvbuf(kallsyms->stream, kallsyms->buffer, _IOFBF, sizeof kallsyms->buffer);
    g_array_set_size(kallsyms->index, 0);
    g_string_truncate(kallsyms->strings, 0);
    kallsyms->reached = kallsyms->core_start = kallsyms->lines = 0;
    kallsyms->is_outdated = false;
}

struct kallsyms *kallsyms_new(const char *path)
{
    struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);
    kallsyms->path = g_strdup(path);
    /* Room that is not used costs nothing, and growing would. */
    kallsyms->index = g_array_sized_new(FALSE, FALSE, sizeof(struct range), USUAL_SYMBOLS);
    kallsyms->strings = g_string_sized_new(32UL * USUAL_SYMBOLS);
    start_reading(kallsyms);
    return kallsyms;
}

struct kallsyms *kallsyms_of_kernel(const struct kernel_info *kernel, const char *own)
{
    struct kallsyms *kallsyms = kallsyms_new(kernel->kallsyms ?: own);
    if (!kernel->kallsyms)
        return kallsyms;
    struct kernel_place place = kallsyms_place(kernel, own);
    uint64_t listed = place.address ? kallsyms_address_of(kernel->kallsyms, place.symbol) : 0;
    kallsyms->shift = listed ? place.address - listed : 0;
    return kallsyms;
}

void kallsyms_outdate(struct kallsyms *kallsyms)
{
    /* The part that has not been read yet will be up to date when it is. */
    kallsyms->is_outdated = !kallsyms->stream;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    g_clear_pointer(&kallsyms->stream, fclose);
    g_array_unref(kallsyms->index);
    g_string_free(kallsyms->strings, TRUE);
    g_free(kallsyms->path);
    g_free(kallsyms);
}

bool kallsyms_is_edge_of_section(const char *name)
{
    return *name == '_' &&
           (g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end"));
}

enum rank { RANK_BOUNDARY, RANK_LOCAL, RANK_GLOBAL };

static enum rank rank_of(char type, const char *name)
{
    if (((type | 0x20) != 't' && (type | 0x20) != 'w') ||
        (*name == '_' && (g_str_equal(name, "_etext") || g_str_equal(name, "_einittext"))))
        return RANK_BOUNDARY;
    return type == 'T' && !kallsyms_is_edge_of_section(name) ? RANK_GLOBAL : RANK_LOCAL;
}

/* A line is "ADDRESS TYPE NAME", then "\t[MODULE]" outside the core image. */
static void add_line(struct kallsyms *kallsyms, char *line)
{
    char *type = strchrnul(line, ' ');
    if (!*type++ || !*type || type[1] != ' ')
        return;
    char *name = type + 2;
    /* These stand for the padding before each function, and are half of the list. */
    if (*name == '_' && (!strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6)))
        return;
    uint64_t address = 0;
    for (; g_ascii_isxdigit(*line); line++)
        address = address << 4 | (unsigned)((*line & 15) + 9 * (*line >> 6));
    char *end = strchrnul(name, '\n'), *tab = memchr(name, '\t', (size_t)(end - name));
    /* Each boot puts its modules somewhere else. */
    if (!address || *line != ' ' || (tab && kallsyms->shift))
        return;
    address += kallsyms->shift;
    *end = '\0';
    if (tab)
        *tab = '\0';
    enum rank rank = rank_of(*type, name);
    if (!tab)
        kallsyms->reached = address;
    if (!kallsyms->core_start && rank != RANK_BOUNDARY)
        kallsyms->core_start = address;
    struct range range = range_make(address, 0, rank, (uint32_t)kallsyms->strings->len);
    g_array_append_val(kallsyms->index, range);
    if (rank == RANK_BOUNDARY)
        return;
    g_string_append_len(kallsyms->strings, name, end + 1 - name);
    if (!tab)
        g_string_append_c(kallsyms->strings, '\0');
}

/* Modules can lie below the core image, so an address before its start needs the whole list. */
static bool has_read_past(const struct kallsyms *kallsyms, uint64_t address)
{
    return kallsyms->reached > address && kallsyms->core_start && kallsyms->core_start <= address;
}

static void read_line(struct kallsyms *kallsyms)
{
    char line[1024];
    bool hidden = ++kallsyms->lines > HIDDEN_AFTER && !kallsyms->index->len;
    if (!hidden && fgets_unlocked(line, sizeof line, kallsyms->stream)) {
        add_line(kallsyms, line);
    } else {
        g_clear_pointer(&kallsyms->stream, fclose);
        index_sort(kallsyms->index);
    }
}

bool kallsyms_has_code(struct kallsyms *kallsyms)
{
    while (kallsyms->stream && !kallsyms->core_start)
        read_line(kallsyms);
    return kallsyms->core_start != 0;
}

static const char *name_of(const struct kallsyms *kallsyms, const struct range *range)
{
    return kallsyms->strings->str + range->name;
}

static const struct range *best_alias(const struct kallsyms *kallsyms, size_t position)
{
    const struct range *best = index_at(kallsyms->index, position);
    while (position-- && index_at(kallsyms->index, position)->start == best->start) {
        const struct range *alias = index_at(kallsyms->index, position);
        if (alias->rank > best->rank ||
            (alias->rank == best->rank && alias->rank != RANK_BOUNDARY &&
             symbol_name_is_better(name_of(kallsyms, alias), name_of(kallsyms, best))))
            best = alias;
    }
    return best;
}

enum name_failure kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol)
{
    const GArray *index = kallsyms->index;
    if (kallsyms->is_outdated && !has_read_past(kallsyms, address))
        start_reading(kallsyms);
    while (kallsyms->stream && !has_read_past(kallsyms, address))
        read_line(kallsyms);
    size_t position = index_position(index, address);
    if (!index->len)
        return kallsyms->path ? NAME_RESTRICTED : NAME_OTHER_KERNEL;
    if (!position)
        return NAME_UNMAPPED;
    const struct range *range = best_alias(kallsyms, position - 1);
    uint64_t size =
        position < index->len ? index_at(index, position)->start - range->start : UINT64_MAX;
    if (size > MAX_GAP)
        size = LAST_SIZE - range->start % LAST_SIZE;
    if (range->rank == RANK_BOUNDARY || address - range->start >= size)
        return NAME_UNMAPPED;
    const char *name = name_of(kallsyms, range), *module = name + strlen(name) + 1;
    *symbol = (struct symbol){range->start, size, name, *module ? module : NULL};
    return NAME_FOUND;
}

uint64_t kallsyms_address_of(const char *path, const char *name)
{
    FILE *list = fopen(path, "re");
    g_autofree char *ending = g_strdup_printf(" %s\n", name);
    char line[1024];
    uint64_t address = 0;
    for (size_t lines = 0;
         list && !address && lines < HIDDEN_AFTER && fgets(line, sizeof line, list); lines++)
        address = g_str_has_suffix(line, ending) ? strtoull(line, NULL, 16) : 0;
    g_clear_pointer(&list, fclose);
    return address;
}

struct kernel_place kallsyms_place(const struct kernel_info *kernel, const char *own)
{
    if (kernel->reference && kernel->reference_address)
        return (struct kernel_place){kernel->reference, kernel->reference_address};
    /* Some configurations leave _text out. */
    const char *const lists[] = {own, kernel->kallsyms}, *const symbols[] = {"_text", "_stext"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (size_t j = 0; lists[i] && j < G_N_ELEMENTS(symbols); j++) {
            uint64_t address = kallsyms_address_of(lists[i], symbols[j]);
            if (address)
                return (struct kernel_place){symbols[j], address};
        }
    }
    return (struct kernel_place){0};
}

struct build_id kallsyms_running_build_id(void)
{
    g_autofree char *notes = NULL;
    size_t size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
    for (struct cursor in = cursor_over(notes, size); in.left;) {
        uint64_t name_size = cursor_u32(&in), id_size = cursor_u32(&in), type = cursor_u32(&in);
        const char *name = cursor_take(&in, (name_size + 3) / 4 * 4),
                   *id = cursor_take(&in, (id_size + 3) / 4 * 4);
        if (!in.failed && type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
            return build_id_make(id, id_size);
    }
    return (struct build_id){0};
}
