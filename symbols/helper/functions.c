#include "symbols/helper/functions.h"

#include <unistd.h>

#include "symbols/cfi_entry.h"

enum { LARGEST_CIE = 256, FDE_HEAD = 40 /* bytes that hold a function's bounds */ };

/* .eh_frame can be megabytes, of which a profile needs a few bytes for each sampled function. */
struct functions {
    const struct elf_file *file;
    Elf64_Shdr frames;
    struct cfi_format format;
    struct cfi_index index;
    uint64_t cie_end; /* the offset of the last CIE that was read + 1, or 0 */
    struct cie cie;   /* without its instructions */
    bool is_cie_sound;
    size_t last_rank; /* of the last address, whose neighbours are usually asked about next */
    struct fde last;
};

/* The entry's body lies in `room`. */
static struct cfi_entry read_entry(const struct functions *functions, uint64_t at, void *room,
                                   size_t size)
{
    const Elf64_Shdr *frames = &functions->frames;
    ssize_t got = at < MIN(frames->sh_size, ELF_MAX_TABLE)
                      ? pread(functions->file->fd, room, MIN(size, frames->sh_size - at),
                              (off_t)(frames->sh_offset + at))
                      : 0;
    return cfi_entry_read(&functions->format, cursor_over(room, (size_t)MAX(got, 0)), at);
}

static bool read_cie(struct functions *functions, uint64_t at)
{
    if (functions->cie_end != at + 1) {
        uint8_t room[LARGEST_CIE];
        struct cfi_entry entry = read_entry(functions, at, room, sizeof room);
        functions->cie_end = at + 1;
        functions->is_cie_sound = cie_parse(&functions->format, &entry, &functions->cie);
        functions->cie.instructions = (struct cursor){0};
    }
    return functions->is_cie_sound;
}

/* An fde_reader that gives only the function's bounds. */
static uint64_t read_bounds(void *context, uint64_t at, struct fde *bounds)
{
    struct functions *functions = context;
    uint8_t room[FDE_HEAD];
    struct cfi_entry entry = read_entry(functions, at, room, sizeof room);
    struct fde fde;
    bool is_sound = entry.is_fde && read_cie(functions, entry.cie) &&
                    fde_parse(&functions->format, &entry, &functions->cie, &fde);
    *bounds = is_sound ? (struct fde){.start = fde.start, .size = fde.size} : (struct fde){0};
    return entry.next;
}

struct functions *functions_load(const struct elf_file *file)
{
    struct functions *functions = g_new0(struct functions, 1);
    functions->file = file;
    if (!elf_file_section_named(file, ".eh_frame", &functions->frames))
        return functions;
    functions->format =
        (struct cfi_format){.address = functions->frames.sh_addr, .word = file->is_64_bit ? 8 : 4};
    Elf64_Shdr header = {0};
    g_autoptr(GBytes) listed =
        elf_file_contents(file, elf_file_section_named(file, ".eh_frame_hdr", &header));
    if (!cfi_index_take(&functions->index, &functions->format, listed, header.sh_addr))
        cfi_index_make(&functions->index, functions->frames.sh_addr, read_bounds, functions);
    return functions;
}

void functions_free(struct functions *functions)
{
    if (functions)
        cfi_index_destroy(&functions->index);
    g_free(functions);
}

bool functions_find(struct functions *functions, uint64_t address, uint64_t *start, uint64_t *end)
{
    const struct cfi_index *index = &functions->index;
    size_t next = cfi_index_rank(index, address);
    if (next && next != functions->last_rank)
        read_bounds(functions, cfi_index_fde(index, next - 1), &functions->last);
    functions->last_rank = next;
    const struct fde before = next ? functions->last : (struct fde){0};
    if (address - before.start < before.size) {
        *start = before.start;
        *end = before.start + before.size;
        return true;
    }
    *start = before.start + before.size;
    *end = next < index->count ? cfi_index_function(index, next) : UINT64_MAX;
    return false;
}
