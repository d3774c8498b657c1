#include "tests/support/binaries.h"

#include "engine/host/proc.h"
#include "symbols/message.h"
#include "tests/support/testing.h"

struct binary *try_open_binary(const char *path, enum name_failure *failure)
{
    struct stat status;
    require(stat(path, &status) == 0);
    struct binary_cache *cache = test_keep(binary_cache_new(), (GDestroyNotify)binary_cache_free);
    return test_keep(binary_open(cache, &(struct origin){path, .inode = status.st_ino},
                                 &(struct process_ref){0}, failure),
                     (GDestroyNotify)binary_close);
}

struct binary *open_binary(const char *path)
{
    enum name_failure failure;
    struct binary *binary = try_open_binary(path, &failure);
    check(binary, "cannot open %s", path);
    return binary;
}

struct answer {
    enum name_failure failure;
    struct symbol *symbol;
    struct source_place *places;
    size_t depth;
};

static const char *kept(const char *string)
{
    return string ? format("%s", string) : NULL;
}

static void keep_symbol(void *context, size_t index G_GNUC_UNUSED, enum name_failure failure,
                        const struct symbol *symbol)
{
    struct answer *answer = context;
    answer->failure = failure;
    *answer->symbol = *symbol;
    answer->symbol->name = kept(symbol->name);
}

enum name_failure find_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    struct answer answer = {.symbol = symbol};
    binary_find(binary, &address, 1, keep_symbol, &answer);
    return answer.failure;
}

static void keep_places(void *context, size_t index G_GNUC_UNUSED,
                        const struct source_place *places, size_t depth)
{
    struct answer *answer = context;
    answer->depth = depth;
    for (size_t i = 0; i < depth; i++)
        answer->places[i] =
            (struct source_place){kept(places[i].function), kept(places[i].directory),
                                  kept(places[i].file), places[i].line};
}

size_t find_lines(struct binary *binary, uint64_t address,
                  struct source_place places[MAX_INLINE_DEPTH])
{
    struct answer answer = {.places = places};
    binary_lines(binary, &address, 1, keep_places, &answer);
    return answer.depth;
}

int helper_of(int pid)
{
    g_autoptr(GArray) all = proc_processes();
    for (size_t i = 0; i < all->len; i++) {
        int32_t other = ids_at(all, i);
        g_autofree char *name = proc_name(other, other);
        if (g_strcmp0(name, HELPER_NAME) == 0 && proc_status_field(other, "PPid") == pid &&
            proc_process_runs(other))
            return other;
    }
    return 0;
}
