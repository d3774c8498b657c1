#include "engine/host/mappings.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/origin.h"

struct region {
    uint64_t start, end, offset, inode;
    bool executable;
    char path[PATH_MAX + 16];
};

static bool parse_line(const char *line, struct region *region)
{
    char *at;
    region->start = strtoull(line, &at, 16);
    region->end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
    if (region->end <= region->start || strnlen(at, 6) < 6)
        return false;
    region->executable = at[3] == 'x';
    region->offset = strtoull(at + 5, &at, 16);
    at = strchrnul(at + strspn(at, " "), ' '); /* device */
    region->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    g_strlcpy(region->path, at, MIN(sizeof region->path, strcspn(at, "\n") + 1));
    return true;
}

static void add_region(GByteArray *batch, struct record head, const struct region *region)
{
    head.type = RECORD_MAP;
    struct map_record *map = record_start(batch_reserve(batch), sizeof *map, head);
    map->start = region->start;
    map->length = region->end - region->start;
    map->offset = region->offset;
    map->inode = region->inode;
    record_add_strings(&map->head, map->path,
                       (const char *[]){*region->path ? region->path : "//anon"}, 1);
    batch_commit(batch);
}

void mappings_add_line(GByteArray *batch, struct record head, const char *line)
{
    struct region region;
    if (parse_line(line, &region) && region.executable)
        add_region(batch, head, &region);
}

/* The file whose mappings came last. It is opened only if anonymous code follows them. */
struct previous_file {
    struct region first;
    struct elf_file *file;
    bool tried;
};

/*
 * A program can move its text to anonymous or huge pages. If the previous file has code where
 * `region` is, the region becomes a mapping of that code.
 */
static void recover_moved_text(int32_t pid, struct previous_file *previous, struct region *region)
{
    const struct region *first = &previous->first;
    if (!previous->tried && first->inode && !first->offset) {
        enum name_failure failure;
        previous->file =
            origin_open(&(struct origin){first->path, .inode = first->inode},
                        &(struct process_ref){pid, pid, first->start, .end = first->end}, &failure);
    }
    previous->tried = true;
    const struct elf_file *file = previous->file;
    uint64_t page = (uint64_t)getpagesize(), bias = 0;
    for (size_t i = 0, loads = 0; file && i < file->segment_count; i++) {
        Elf64_Phdr segment = file->segments[i];
        if (segment.p_type != PT_LOAD)
            continue;
        if (!loads++)
            bias = first->start - (segment.p_vaddr - segment.p_vaddr % page);
        uint64_t start = bias + segment.p_vaddr;
        if (segment.p_flags & PF_X && region->start + page > start &&
            region->end < start + segment.p_memsz + page) {
            region->offset = region->start - start + segment.p_offset;
            region->inode = first->inode;
            g_strlcpy(region->path, first->path, sizeof region->path);
            return;
        }
    }
}

void mappings_scan(GByteArray *batch, struct record head)
{
    g_autofree char *directory = process_ref_directory(&(struct process_ref){.pid = head.pid});
    g_autofree char *path = directory ? g_strconcat(directory, "/maps", NULL) : NULL;
    FILE *maps = path ? fopen(path, "re") : NULL;
    if (!maps)
        return;
    struct region region;
    struct previous_file previous = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;) {
        if (!parse_line(line, &region))
            continue;
        bool is_anonymous = !region.inode || g_str_has_prefix(region.path, "/anon_hugepage");
        if (is_anonymous && region.executable) {
            recover_moved_text(head.pid, &previous, &region);
        } else if (!is_anonymous && region.inode != previous.first.inode) {
            elf_file_free(previous.file);
            previous = (struct previous_file){.first = region};
        }
        if (region.executable)
            add_region(batch, head, &region);
    }
    elf_file_free(previous.file);
    free(line);
    fclose(maps);
}
