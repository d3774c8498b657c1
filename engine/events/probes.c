#include "engine/events/probes.h"

#include <glob.h>
#include <unistd.h>

#include "engine/base/number.h"
#include "engine/capture/mappings.h"
#include "engine/events/pmu.h"
#include "symbols/debug_file.h"
#include "symbols/origin.h"
#include "symbols/symtab.h"

static bool is_called(const char *path, const char *name)
{
    const char *last = strrchr(path, '/');
    return last && g_str_has_prefix(last + 1, name) && strchr(".-", last[1 + strlen(name)]);
}

/* The target's own copy, which in a container is not the host's. */
static char *find_mapped(int32_t pid, const char *name)
{
    g_autoptr(GByteArray) batch = g_byte_array_new();
    mappings_scan(batch, (struct record){.pid = pid});
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size) {
        const struct map_record *map = (const void *)batch_at(batch, at);
        g_autofree char *proc =
            is_called(map->path, name) ? witness_directory(&(struct witness){.pid = pid}) : NULL;
        if (proc && g_str_has_suffix(map->path, " (deleted)"))
            return g_strdup_printf("%s/map_files/%lx-%lx", proc, map->start,
                                   map->start + map->length);
        if (proc)
            return g_strconcat(proc, "/root", map->path, NULL);
    }
    return NULL;
}

static char *find_installed(const char *name)
{
    g_autofree char *pattern = g_strdup_printf(
        "{/usr/local/lib,/usr/lib/*-linux-gnu,/usr/lib64,/usr/lib}/%s{.so.*,}", name);
    glob_t found;
    char *path = glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found) == 0 &&
                         !g_str_has_suffix(*found.gl_pathv, "/")
                     ? g_strdup(*found.gl_pathv)
                     : NULL;
    globfree(&found);
    return path;
}

static char *find_file(int32_t pid, const char *name)
{
    if (strchr(name, '/'))
        return g_canonicalize_filename(name, NULL);
    return (pid ? find_mapped(pid, name) : NULL) ?: find_mapped(getpid(), name) ?: g_find_program_in_path(name) ?: find_installed(name);
}

static bool find_offset(const char *path, const char *function, uint64_t *offset,
                        struct error *error)
{
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(path));
    if (!file)
        return error_set(error, "cannot read %s as an ELF file", path);
    g_autoptr(ElfFile) debug = debug_file_find(file, path, &(struct debug_search){0});
    GElf_Sym symbol = {0};
    uint64_t address, left;
    if (!g_str_has_prefix(function, "0x") || !number_parse_any(function, &address)) {
        if (!symtab_named(file, SHT_DYNSYM, function, &symbol) &&
            !symtab_named(debug ?: file, SHT_SYMTAB, function, &symbol))
            return error_usage(error, "%s has no function '%s'", path, function);
        address = symbol.st_value;
    }
    if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) {
        error_usage(error, "'%s' only chooses among implementations, once", function);
        return error_remedy(error, "probe the one that a profile shows");
    }
    return elf_file_offset(file, address, offset, &left) ||
           error_usage(error, "%s has no code at %s", path, function);
}

static bool aim_at_user_code(struct wishes *wishes, struct wish *wish, const char *place,
                             struct error *error)
{
    g_auto(GStrv) parts = g_strsplit(place, ":", 2);
    if (g_strv_length(parts) != 2)
        return error_usage(error, "'%s' needs a file and a function, as in uprobe:libc:malloc",
                           wish->name);
    g_autofree char *path = find_file(
        wishes->pids && wishes->pids->len ? g_array_index(wishes->pids, int32_t, 0) : 0, *parts);
    uint64_t offset = 0;
    if (!path) {
        error_usage(error, "no program or library is called '%s'", *parts);
        return error_remedy(error, "give its path");
    }
    if (!find_offset(path, parts[1], &offset, error))
        return false;
    wish->attr.uprobe_path = (uintptr_t)wishes_keep(wishes, path);
    wish->attr.probe_offset = offset;
    return true;
}

bool probes_add(struct wishes *wishes, const char *kind, const char *place, struct error *error)
{
    const char *pmu = *kind == 'u' ? "uprobe" : "kprobe";
    long type = pmu_type(pmu);
    if (type < 0) {
        error_set(error, "this kernel has no %ss", pmu);
        return error_remedy(error, "a tracepoint may do: see viewer --list");
    }
    g_autofree char *name = g_strconcat(kind, ":", place, NULL);
    struct wish *wish = wishes_add(wishes, name, (uint32_t)type, 0);
    wish->is_probe = true;
    if (strstr(kind, "ret") && !pmu_apply_term(pmu, "retprobe", &wish->attr, error))
        return false;
    if (*kind == 'u')
        return aim_at_user_code(wishes, wish, place, error);
    wish->attr.kprobe_func = (uintptr_t)wishes_keep(wishes, place);
    return true;
}
