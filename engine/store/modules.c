#include "engine/store/modules.h"

#include <assert.h>
#include <xxhash.h>

#include "engine/base/clock.h"
#include "symbols/unwind_table.h"

/* Without a build-id, a file could have been rewritten between any two mappings of it. */
#define SAME_FILE_WITHIN (50 * MILLISECOND)

static uint32_t add_module(struct modules *modules, XXH128_hash_t identity, enum code_kind kind,
                           const struct origin *origin)
{
    uint32_t id = table_intern(&modules->table, &identity, sizeof identity);
    struct module_entry *entry = table_at(&modules->table, id);
    if (!entry->module) {
        g_autofree char *name = g_path_get_basename(origin->path);
        struct module *module = entry->module = g_new(struct module, 1);
        *module =
            (struct module){.kind = kind, .name = text_new(name), .origin = *origin, .id = id};
        module->origin.path = g_strdup(origin->path);
    }
    return id;
}

uint32_t modules_add(struct modules *modules, enum code_kind kind, const struct origin *origin)
{
    struct {
        uint64_t inode, mapped_at;
        uint8_t build_id[24];
    } facts = {origin->inode, origin->mapped_at / SAME_FILE_WITHIN, {0}};
    memcpy(facts.build_id, origin->build_id.bytes, origin->build_id.size);
    XXH128_hash_t identity = XXH3_128bits_withSeed(origin->path, strlen(origin->path),
                                                   XXH3_64bits(&facts, sizeof facts));
    return add_module(modules, identity, kind, origin);
}

uint32_t modules_add_source(struct modules *modules, const struct runtime_function *function)
{
    XXH128_hash_t identity = {function->path_id, CODE_RUNTIME};
    return table_find(&modules->table, &identity, sizeof identity)
               ?: add_module(modules, identity, CODE_RUNTIME,
                             &(struct origin){.path = function->path});
}

void modules_init(struct modules *modules)
{
    table_init(&modules->table, sizeof(XXH128_hash_t), sizeof(struct module_entry));
    modules_add(modules, CODE_KERNEL, &(struct origin){.path = "[kernel]"});
    modules_add(modules, CODE_UNKNOWN, &(struct origin){.path = "[unknown]"});
    modules_add(modules, CODE_JIT, &(struct origin){.path = "[jit]"});
    modules_add(modules, CODE_UNKNOWN, &(struct origin){.path = "[named]"});
    assert(modules->table.limit == FIXED_MODULES);
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon",     "/dev/zero",           "/anon_hugepage",
                                           "/SYSV",      "/memfd:doublemapper", "/memfd:jit",
                                           "/memfd:vmem"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    return *path != '/' && !g_str_equal(path, "[vdso]");
}

uint32_t modules_intern(struct modules *modules, const struct map_record *map)
{
    static const char deleted[] = " (deleted)";
    if (is_anonymous(map->path))
        return MODULE_ANONYMOUS;
    g_autofree char *path = g_strdup(map->path);
    if (g_str_has_suffix(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    struct origin origin = {.path = path,
                            .build_id = map->build_id,
                            .inode = map->inode,
                            .mapped_at = map->inode ? map->mapped_at : 0};
    /* A 32-bit process has a vdso of its own kind. */
    if (*path == '[')
        origin.inode = map->start <= UINT32_MAX;
    return modules_add(modules, CODE_USER, &origin);
}

GPtrArray *modules_sweep(struct modules *modules, const bool *keep)
{
    GPtrArray *removed = g_ptr_array_new();
    for (uint32_t id = 1; id < modules->table.limit; id++)
        if (modules_at(modules, id) && !(keep && keep[id]))
            g_ptr_array_add(removed, modules_at(modules, id));
    table_sweep(&modules->table, keep, NULL);
    return removed;
}

void modules_identity(const struct modules *modules, uint32_t id, uint64_t identity[2])
{
    memcpy(identity, table_at(&modules->table, id), sizeof(XXH128_hash_t));
}

struct module *modules_find(const struct modules *modules, const uint64_t identity[2])
{
    return modules_at(modules, table_find(&modules->table, identity, sizeof(XXH128_hash_t)));
}

void module_free(struct module *module)
{
    unwind_table_free(module->unwind_table);
    source_owner_clear(&module->owner);
    text_unref(module->name);
    g_free((void *)module->origin.path);
    g_clear_pointer(&module->unnamed, g_array_unref);
    g_clear_pointer(&module->unlined, g_array_unref);
    g_free(module);
}
