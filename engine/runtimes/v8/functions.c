#include "engine/runtimes/v8/functions.h"

#include <string.h>

#include "engine/base/table.h"
#include "engine/runtimes/v8/classes.h"
#include "symbols/partition.h"

enum {
    SHARED_DATA = 8,
    DEBUG_INFO_SCRIPT = 24,
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_KIND = 48,
    WASM_SCRIPT = 3,
    MOST_INLINE_LOCALS = 74, /* a scope with more has their names in a table */
    LONGEST_SOURCE = 16 << 20,
    MOST_LINES = 1 << 20,
    SOURCE_PIECE = 16 * 1024,
    ENTRY_SIZE = 256, /* about what a function or a script takes, besides its strings */
};

struct v8_script {
    uint64_t key;
    char *path;
    int32_t line_offset;
    GArray *line_ends; /* positions; NULL when the source could not be read */
    struct v8_classes classes;
};

static void free_function(void *pointer)
{
    struct v8_function *function = pointer;
    runtime_function_free(function->named);
    g_free(function);
}

static void free_script(void *pointer)
{
    struct v8_script *script = pointer;
    g_free(script->path);
    g_clear_pointer(&script->line_ends, g_array_unref);
    v8_classes_destroy(&script->classes);
    g_free(script);
}

void v8_functions_init(struct v8_functions *functions, const struct v8_heap *heap)
{
    *functions = (struct v8_functions){
        .heap = heap,
        .functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_function),
        .scripts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_script),
    };
}

void v8_functions_destroy(struct v8_functions *functions)
{
    g_hash_table_unref(functions->functions);
    g_hash_table_unref(functions->scripts);
}

/* NULL, with a length of 0, if it is too long or cannot be read. Free with g_free(). */
static uint16_t *read_source(const struct v8_heap *heap, uint64_t source, int32_t *length)
{
    int32_t whole = v8_string_length(heap, source);
    *length = 0;
    if (whole <= 0 || whole > LONGEST_SOURCE)
        return NULL;
    g_autofree uint16_t *units = g_new(uint16_t, (size_t)whole);
    for (int32_t start = 0; start < whole; start += SOURCE_PIECE) {
        int32_t count = MIN(whole - start, SOURCE_PIECE);
        if (!v8_string_read(heap, source, (uint32_t)start, (uint32_t)count, units + start))
            return NULL;
    }
    *length = whole;
    return g_steal_pointer(&units);
}

/* V8 finds the ends of lines only when it needs them, so they are taken from the source. */
static GArray *find_line_ends(const uint16_t *source, int32_t length)
{
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t position = 0; position < length && ends->len <= MOST_LINES; position++)
        if (source[position] == '\n')
            g_array_append_val(ends, position);
    return ends->len <= MOST_LINES ? g_steal_pointer(&ends) : NULL;
}

/* NULL when the script has a name that cannot be read. */
static char *read_path(const struct v8_heap *heap, uint64_t script)
{
    uint64_t name = v8_field(heap, script, SCRIPT_NAME);
    if (v8_type(heap, name) == V8_NO_TYPE)
        return NULL;
    if (v8_string_length(heap, name) <= 0)
        return g_strdup("[eval]");
    g_autofree char *text = v8_string(heap, name);
    if (!text || !g_str_has_prefix(text, "file:///"))
        return g_steal_pointer(&text);
    text[strcspn(text, "?#")] = '\0';
    return g_filename_from_uri(text, NULL, NULL) ?: g_steal_pointer(&text);
}

static const struct v8_script *script_at(struct v8_functions *functions, uint64_t address)
{
    const struct v8_heap *heap = functions->heap;
    uint64_t key = hash_pair(address, v8_field(heap, address, V8_SCRIPT_ID));
    struct v8_script *script = g_hash_table_lookup(functions->scripts, &key);
    char *path = script ? NULL : read_path(heap, address);
    if (!path)
        return script;
    int32_t length;
    g_autofree uint16_t *source =
        read_source(heap, v8_field(heap, address, SCRIPT_SOURCE), &length);
    script = g_new(struct v8_script, 1);
    *script = (struct v8_script){
        .key = key,
        .path = path,
        .line_offset = v8_integer(v8_field(heap, address, SCRIPT_LINE_OFFSET)),
        .line_ends = source ? find_line_ends(source, length) : NULL,
    };
    v8_classes_init(&script->classes, source, length);
    g_hash_table_insert(functions->scripts, &script->key, script);
    functions->size += ENTRY_SIZE + strlen(path) + script->classes.size;
    functions->size += script->line_ends ? script->line_ends->len * sizeof(int32_t) : 0;
    return script;
}

static int line_in(const struct v8_script *script, int32_t position)
{
    if (!script->line_ends)
        return 0;
    size_t before = PARTITION_POINT(i, script->line_ends->len,
                                    g_array_index(script->line_ends, int32_t, i) < position);
    int64_t line = (int64_t)before + 1 + script->line_offset;
    return (int)CLAMP(line, 0, INT32_MAX);
}

int v8_function_line(const struct v8_function *function, int32_t position)
{
    if (position >= function->start && position <= function->end)
        return line_in(function->script, position);
    int first = function->named->first_line;
    return line_in(function->script, function->end) == first ? first : 0;
}

static uint64_t scope_word(const struct v8_heap *heap, uint64_t scope, uint64_t index)
{
    return v8_field(heap, scope, (index + 1) * V8_WORD);
}

/* Empty where the scope has 0 or `undefined` in place of a name. NULL if it cannot be read. */
static char *scope_name(const struct v8_heap *heap, uint64_t scope, uint64_t index)
{
    uint64_t word;
    if (!memory_read(heap->memory, scope - 1 + (index + 1) * V8_WORD, &word, sizeof word))
        return NULL;
    bool is_absent =
        !word || (v8_type(heap, word) != V8_NO_TYPE && v8_string_length(heap, word) < 0);
    return is_absent ? g_strdup("") : v8_string(heap, word);
}

/* A function's name, or what V8 has inferred from where it is stored, as in Basket.total. */
static char *choose_name(const char *declared, const char *inferred, int line)
{
    g_autofree char *suffix = g_strconcat(".", declared, NULL);
    if (*inferred && (!*declared || g_str_has_suffix(inferred, suffix)))
        return g_strdup(inferred);
    if (*declared)
        return g_strdup(declared);
    return line ? g_strdup_printf("<anonymous>:%d", line) : g_strdup("<anonymous>");
}

/*
 * Reads a function's ScopeInfo. After its local variables that has the name, a number, and the
 * inferred name. The positions follow those, or from version 13 they come before the variables.
 */
static char *read_scope(const struct v8_heap *heap, uint64_t scope, struct v8_function *function)
{
    const struct v8_build *build = heap->build;
    uint64_t locals = (uint32_t)v8_integer(scope_word(heap, scope, build->scope_local_count));
    uint64_t name = build->scope_first_local + locals + (locals > MOST_INLINE_LOCALS ? 1 : locals);
    bool starts_with_positions = build->scope_first_local > build->scope_local_count + 1;
    uint64_t positions = starts_with_positions ? build->scope_local_count + 1 : name + 3;
    uint64_t start = scope_word(heap, scope, positions),
             end = scope_word(heap, scope, positions + 1);
    function->start = v8_integer(start);
    function->end = v8_integer(end);
    if ((uint32_t)start || (uint32_t)end || function->start < 0 || function->end < function->start)
        return NULL;
    g_autofree char *declared = scope_name(heap, scope, name);
    g_autofree char *inferred = scope_name(heap, scope, name + 2);
    if (!declared || !inferred)
        return NULL;
    /* A CommonJS module is a function without a head. */
    if (!*declared && !function->start)
        return g_strdup("<module>");
    /* A constructor has the name of its class already. */
    const char *class_name = v8_classes_find(&function->script->classes, function->start);
    if (class_name && *declared && !g_str_equal(declared, class_name))
        return g_strconcat(class_name, ".", declared, NULL);
    return choose_name(declared, inferred, line_in(function->script, function->start));
}

static uint32_t literal_id_of(const struct v8_heap *heap, uint64_t shared)
{
    return (uint32_t)(v8_field(heap, shared, heap->build->shared_flags) >> 32);
}

static uint64_t cookie_of(const struct v8_heap *heap, uint64_t shared)
{
    uint64_t script = v8_field(heap, shared, heap->build->shared_script);
    return v8_cookie(v8_field(heap, script, V8_SCRIPT_ID), literal_id_of(heap, shared));
}

static bool read_function(struct v8_functions *functions, struct v8_function *function)
{
    const struct v8_heap *heap = functions->heap;
    const struct v8_build *build = heap->build;
    uint64_t script = v8_field(heap, function->shared, build->shared_script);
    if (v8_type(heap, script) == V8_NO_TYPE)
        return false;
    /* Under a debugger, older versions put a DebugInfo in the script's place. */
    if (v8_type(heap, script) != build->script_type)
        script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
    /* The function through which WebAssembly is called is as good as a builtin. */
    if (v8_type(heap, script) != build->script_type ||
        v8_integer(v8_field(heap, script, SCRIPT_KIND)) == WASM_SCRIPT)
        return true;
    uint64_t scope = v8_field(heap, function->shared, build->shared_name);
    if (v8_type(heap, scope) != build->scope_type)
        return false;
    function->script = script_at(functions, script);
    if (!function->script)
        return false;
    bool is_whole_script = literal_id_of(heap, function->shared) == 0;
    function->end = INT32_MAX;
    g_autofree char *name =
        is_whole_script ? g_strdup("<module>") : read_scope(heap, scope, function);
    if (!name)
        return false;
    const char *path = function->script->path;
    function->named = runtime_function_new(name, path, line_in(function->script, function->start),
                                           (uint64_t)function->start);
    functions->size += strlen(name) + strlen(path);
    return true;
}

const struct v8_function *v8_function_with_cookie(struct v8_functions *functions, uint64_t shared,
                                                  uint64_t cookie)
{
    const struct v8_heap *heap = functions->heap;
    struct v8_function read = {
        .key = hash_pair(shared, cookie), .shared = shared, .cookie = cookie};
    struct v8_function *function = g_hash_table_lookup(functions->functions, &read.key);
    if (function || v8_type(heap, shared) != heap->build->shared_type ||
        cookie_of(heap, shared) != cookie || !read_function(functions, &read))
        return function;
    function = g_memdup2(&read, sizeof read);
    g_hash_table_insert(functions->functions, &function->key, function);
    functions->size += ENTRY_SIZE;
    return function;
}

const struct v8_function *v8_function_at(struct v8_functions *functions, uint64_t shared)
{
    if (v8_type(functions->heap, shared) != functions->heap->build->shared_type)
        return NULL;
    return v8_function_with_cookie(functions, shared, cookie_of(functions->heap, shared));
}

const struct v8_function *v8_function_of_closure(struct v8_functions *functions, uint64_t closure)
{
    const struct v8_heap *heap = functions->heap;
    uint32_t type = v8_type(heap, closure);
    if (type < heap->build->first_function_type || type > heap->build->last_function_type)
        return NULL;
    return v8_function_at(functions, v8_field(heap, closure, heap->build->function_shared));
}

bool v8_function_has_bytecode(const struct v8_functions *functions,
                              const struct v8_function *function, uint64_t bytecode)
{
    const struct v8_heap *heap = functions->heap;
    if (!v8_is_object(bytecode) || cookie_of(heap, function->shared) != function->cookie)
        return false;
    /* It is there itself, or in baseline code, or in an InterpreterData, or in both of these. */
    uint64_t data = v8_field(heap, function->shared, SHARED_DATA);
    if (data != bytecode && v8_type(heap, data) == heap->build->code_type)
        data = v8_field(heap, data, heap->build->code_deoptimization);
    if (data != bytecode)
        data = v8_field(heap, data, V8_WORD);
    return data == bytecode && v8_type(heap, bytecode) == heap->build->bytecode_type;
}
