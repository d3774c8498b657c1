#include "engine/model/runtime_function.h"

#include <xxhash.h>

struct runtime_function *runtime_function_new(const char *name, const char *path, int first_line,
                                              uint64_t variant)
{
    struct runtime_function *function = g_new(struct runtime_function, 1);
    *function = (struct runtime_function){
        .name = text_new(name), .path = g_strdup(path), .first_line = MAX(first_line, 0)};
    const uint64_t facts[] = {function->name->id, (uint64_t)function->first_line, variant};
    function->path_id = XXH3_64bits(path, strlen(path));
    function->id = XXH3_64bits_withSeed(facts, sizeof facts, function->path_id);
    return function;
}

void runtime_function_free(void *pointer)
{
    struct runtime_function *function = pointer;
    if (!function)
        return;
    text_unref(function->name);
    g_free(function->path);
    g_free(function);
}
