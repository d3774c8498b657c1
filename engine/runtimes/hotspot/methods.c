#include "engine/runtimes/hotspot/methods.h"

#include <xxhash.h>

enum { LONGEST_NAME = 1023, LARGEST_LINE_TABLE = 32 * 1024, HAS_LINE_TABLE = 1 };

/* A method as the JVM has it. */
struct description {
    uint64_t code, code_size;
    char holder[LONGEST_NAME + 1], name[LONGEST_NAME + 1], signature[LONGEST_NAME + 1];
    char source_file[LONGEST_NAME + 1];
    size_t table_size;
    uint8_t table[LARGEST_LINE_TABLE];
};

void methods_init(struct methods *methods)
{
    methods->by_address = g_hash_table_new(NULL, NULL);
    methods->functions = g_ptr_array_new_with_free_func(runtime_function_free);
}

void methods_destroy(struct methods *methods)
{
    g_hash_table_unref(methods->by_address);
    g_ptr_array_unref(methods->functions);
}

/* A long one is cut. No symbol holds a byte of 0, which tells most other memory from one. */
static bool read_symbol(const struct jvm *jvm, uint64_t symbol, char *to)
{
    size_t length = jvm_u16(jvm, symbol, SYMBOL_LENGTH);
    length = MIN(length, LONGEST_NAME);
    to[length] = '\0';
    return length &&
           memory_read(jvm->sample->memory, symbol + jvm->layout.at[SYMBOL_BODY], to, length) &&
           strlen(to) == length;
}

static bool read_constant(const struct jvm *jvm, uint64_t pool, uint16_t index, char *to)
{
    return index && read_symbol(jvm, jvm_u64(jvm, pool + index * sizeof pool, POOL_SIZE), to);
}

/* The table follows the bytecode. Its size is not kept, so what follows it is read too. */
static bool read_line_table(const struct jvm *jvm, uint64_t constant, struct description *to)
{
    uint64_t end = constant + jvm_u32(jvm, constant, CONST_METHOD_WORDS) * sizeof constant;
    uint64_t table = to->code + to->code_size;
    bool has_table = jvm_u16(jvm, constant, CONST_METHOD_FLAGS) & HAS_LINE_TABLE;
    to->table_size = has_table ? MIN(end - table, sizeof to->table) : 0;
    return table <= end &&
           (!to->table_size || memory_read(jvm->sample->memory, table, to->table, to->table_size));
}

static bool read_description(const struct jvm *jvm, uint64_t address, struct description *to)
{
    uint64_t constant = jvm_u64(jvm, address, METHOD_CONST);
    uint64_t pool = constant ? jvm_u64(jvm, constant, CONST_METHOD_POOL) : 0;
    uint64_t holder = pool ? jvm_u64(jvm, pool, POOL_HOLDER) : 0;
    if (!holder || !read_symbol(jvm, jvm_u64(jvm, holder, CLASS_NAME), to->holder) ||
        !read_constant(jvm, pool, jvm_u16(jvm, constant, CONST_METHOD_NAME), to->name) ||
        !read_constant(jvm, pool, jvm_u16(jvm, constant, CONST_METHOD_SIGNATURE), to->signature) ||
        *to->signature != '(')
        return false;
    uint16_t source_file = jvm->layout.has[POOL_SOURCE_FILE] ? jvm_u16(jvm, pool, POOL_SOURCE_FILE)
                           : jvm->layout.has[CLASS_SOURCE_FILE]
                               ? jvm_u16(jvm, holder, CLASS_SOURCE_FILE)
                               : 0;
    if (!read_constant(jvm, pool, source_file, to->source_file))
        *to->source_file = '\0';
    to->code = constant + jvm->layout.at[CONST_METHOD_SIZE];
    to->code_size = jvm_u16(jvm, constant, CONST_METHOD_CODE_SIZE);
    return read_line_table(jvm, constant, to);
}

static uint64_t fingerprint_of(const struct description *description)
{
    const char *const strings[] = {description->holder, description->name, description->signature,
                                   description->source_file};
    uint64_t hash = XXH3_64bits_withSeed(description->table, description->table_size,
                                         description->code ^ description->code_size << 48);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        hash = XXH3_64bits_withSeed(strings[i], strlen(strings[i]), hash);
    return hash;
}

static uint32_t take_signed(const struct jvm *jvm, struct cursor *cursor)
{
    uint32_t number = jvm_take_number(jvm, cursor);
    return number >> 1 ^ -(number & 1);
}

/* Returns how many entries there are. `to` may be NULL. */
static size_t decode_lines(const struct jvm *jvm, const struct description *description,
                           struct line_start *to)
{
    enum { LONG_FORM = 0xff, LINE_BITS = 3 };
    struct cursor cursor = cursor_over(description->table, description->table_size);
    uint32_t bytecode = 0, line = 0;
    size_t count = 0;
    for (uint8_t byte; (byte = cursor_u8(&cursor)); count++) {
        bytecode += byte == LONG_FORM ? take_signed(jvm, &cursor) : byte >> LINE_BITS;
        line += byte == LONG_FORM ? take_signed(jvm, &cursor) : byte % (1U << LINE_BITS);
        if (to)
            to[count] = (struct line_start){(uint16_t)bytecode, (uint16_t)line};
    }
    return count;
}

/* Takes off what differs from run to run: a hidden class's address, and a lambda's number. */
static void shorten_class_name(char *name)
{
    char *address = g_strrstr(name, "+0x");
    if (address)
        *address = '\0';
    char *lambda = g_strrstr(name, "$$Lambda$");
    char *number = lambda ? lambda + strlen("$$Lambda$") : NULL;
    if (number && !number[strspn(number, "0123456789")])
        number[-1] = '\0';
}

static struct runtime_function *function_of(struct description *description, int first_line)
{
    char *holder = description->holder;
    shorten_class_name(holder);
    const char *slash = strrchr(holder, '/');
    int package = slash ? (int)(slash + 1 - holder) : 0;
    g_autofree char *path = *description->source_file ? g_strdup_printf("%.*s%s", package, holder,
                                                                        description->source_file)
                                                      : g_strdup("[java]");
    g_autofree char *name =
        g_strconcat(g_strdelimit(holder, "/", '.'), ".", description->name, NULL);
    return runtime_function_new(
        name, path, first_line,
        XXH3_64bits(description->signature, strlen(description->signature)));
}

static struct method *make_method(struct methods *methods, struct jvm *jvm,
                                  struct description *description)
{
    size_t count = decode_lines(jvm, description, NULL);
    struct method *method = jvm_allocate(jvm, sizeof *method + count * sizeof *method->lines);
    method->code = description->code;
    method->code_size = description->code_size;
    method->line_count = decode_lines(jvm, description, method->lines);
    int first_line = 0;
    for (size_t i = 0; i < count; i++)
        if (!first_line || method->lines[i].line < first_line)
            first_line = method->lines[i].line;
    struct runtime_function *function = method->function = function_of(description, first_line);
    g_ptr_array_add(methods->functions, function);
    jvm->kept_size += sizeof *function + strlen(function->name->chars) + strlen(function->path);
    return method;
}

/*
 * The memory of an unloaded class goes to the next, often piece for piece. So nothing less than the
 * names and lines themselves tells that a method is still the same.
 */
static struct method *read_again(struct methods *methods, struct jvm *jvm, uint64_t address,
                                 struct method *known)
{
    uint64_t first_word;
    if (!memory_read(jvm->sample->memory, address, &first_word, sizeof first_word))
        return known; /* the process has ended */
    struct description description;
    if (!read_description(jvm, address, &description))
        return NULL;
    uint64_t fingerprint = fingerprint_of(&description);
    struct method *method = known;
    if (!known || known->fingerprint != fingerprint) {
        if (jvm_is_full(jvm))
            return NULL;
        method = make_method(methods, jvm, &description);
        method->fingerprint = fingerprint;
        if (known && jvm_doubt_after(jvm, known->seen_at))
            jvm->method_replaced_at = jvm_read_time(jvm);
        /* While classes come and go, this one may follow one that was never seen. */
        method->doubtful_before =
            jvm->method_replaced_at ? jvm_doubt_after(jvm, jvm->method_replaced_at) : 0;
        method->doubtful_before = MAX(method->doubtful_before, jvm->unloaded_before);
        g_hash_table_insert(methods->by_address, GSIZE_TO_POINTER(address), method);
    }
    method->seen_at = jvm_read_time(jvm);
    method->seen_after = jvm->settled_compile_id;
    return method;
}

const struct method *methods_find(struct methods *methods, struct jvm *jvm, uint64_t address)
{
    if (address % sizeof address)
        return NULL;
    struct method *known = g_hash_table_lookup(methods->by_address, GSIZE_TO_POINTER(address));
    return known && known->seen_at >= jvm->sample->time ? known
                                                        : read_again(methods, jvm, address, known);
}

const struct method *methods_find_compiled(struct methods *methods, struct jvm *jvm,
                                           uint64_t address, uint32_t compile_id)
{
    const struct method *known =
        g_hash_table_lookup(methods->by_address, GSIZE_TO_POINTER(address));
    return known && known->seen_after >= compile_id ? known : methods_find(methods, jvm, address);
}

int method_line(const struct method *method, int64_t bytecode)
{
    const struct line_start *best = NULL;
    for (const struct line_start *at = method->lines; at < method->lines + method->line_count; at++)
        if (at->bytecode <= MAX(bytecode, 0) && (!best || at->bytecode > best->bytecode))
            best = at;
    return best ? best->line : 0;
}
