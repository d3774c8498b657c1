/* PHP 8.2 and later, without thread safety: the command, php-fpm and Apache's module. */
#include "engine/runtimes/php/php.h"

#include <php.bpf.h>
#include <string.h>

#include "engine/runtimes/php/walk.h"

enum { LONGEST_STRING = 4096, MOST_FUNCTIONS = 64 * 1024 };

static const struct version {
    const char *build_id; /* which every extension is checked against */
    uint64_t current_frame_offset, code_offset;
} versions[] = {
    {"API20220829,NTS", 488, 88}, /* 8.2 */
    {"API20230831,NTS", 488, 80},
    {"API20240924,NTS", 488, 104},
    {"API20250925,NTS", 512, 104}, /* 8.5 */
};

struct build {
    struct php_settings settings; /* with the file's own addresses */
    struct exported interpreter;
    struct runtime_function *unknown, *collector;
};

struct instance {
    const struct build *build;
    uint64_t bias;
    GHashTable *functions; /* by identity */
};

static const struct version *find_version(const struct elf_file *file)
{
    Elf64_Shdr header;
    g_autoptr(GBytes) data =
        elf_file_contents(file, elf_file_section_named(file, ".rodata", &header));
    for (size_t i = 0; data && i < G_N_ELEMENTS(versions); i++)
        if (memmem(g_bytes_get_data(data, NULL), g_bytes_get_size(data), versions[i].build_id,
                   strlen(versions[i].build_id) + 1))
            return &versions[i];
    return NULL;
}

/* The flag is not exported, but it follows the one that gc_enabled() loads and returns. */
static uint64_t find_collector_flag(const struct elf_file *file, const struct exported *enabled)
{
    static const uint8_t load_byte[] = {0x0f, 0xb6, 0x05};
    enum { RETURN = 0xc3, LOAD_AND_RETURN = 8 };
    uint8_t code[LOAD_AND_RETURN];
    uint64_t end = enabled ? enabled->address + enabled->size : 0;
    if (OWN_MACHINE != EM_X86_64 || !elf_file_read(file, end - sizeof code, code, sizeof code) ||
        memcmp(code, load_byte, sizeof load_byte) != 0 || code[sizeof code - 1] != RETURN)
        return 0;
    int32_t distance;
    memcpy(&distance, code + sizeof load_byte, sizeof distance);
    return end - 1 + (uint64_t)distance + 1;
}

static void *examine(const struct elf_file *file, struct error *error)
{
    enum { X86_R15 = 15, ARM64_X28 = 28 };
    static const char *const prefixes[] = {"execut", "gc_enabled", NULL};
    struct exports *exports = exports_read(file, SHT_DYNSYM, prefixes);
    const struct exported *globals = exports_find(exports, "executor_globals"),
                          *interpreter = exports_find(exports, "execute_ex");
    const struct version *version = interpreter && globals ? find_version(file) : NULL;
    struct build *build = version ? g_new(struct build, 1) : NULL;
    if (build) {
        *build = (struct build){
            .settings = {.current_frame = globals->address + version->current_frame_offset,
                         .is_collecting =
                             find_collector_flag(file, exports_find(exports, "gc_enabled")),
                         .code_offset = version->code_offset,
                         .instruction_register = OWN_MACHINE == EM_X86_64 ? X86_R15 : ARM64_X28},
            .interpreter = *interpreter,
            .unknown = runtime_function_new("[unknown]", "[php]", 0, 0),
            .collector = runtime_function_new("[garbage collector]", "[php]", 0, 0),
        };
    } else if (interpreter) {
        error_set(error, "viewer does not know this build of PHP");
        error_remedy(error, "use PHP 8.2 to 8.5, built without thread safety (NTS) or debugging");
    }
    exports_free(exports);
    return build;
}

static void free_build(void *pointer)
{
    struct build *build = pointer;
    runtime_function_free(build->unknown);
    runtime_function_free(build->collector);
    g_free(build);
}

static void *attach(const void *build, uint64_t bias, struct walk_settings *settings)
{
    struct instance *php = g_new(struct instance, 1);
    *php = (struct instance){
        build, bias,
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, runtime_function_free)};
    struct php_settings own = php->build->settings;
    own.current_frame += bias;
    own.is_collecting += own.is_collecting ? bias : 0;
    memcpy(settings->words, &own, sizeof own);
    return php;
}

static void detach(void *instance)
{
    g_hash_table_unref(((struct instance *)instance)->functions);
    g_free(instance);
}

/* A copy of a zend_string, or NULL. The address 0 gives an empty one. */
static GString *read_string(struct memory *memory, uint64_t address)
{
    uint64_t length = address ? memory_u64(memory, address + PHP_STRING_LENGTH) : 0;
    g_autofree char *characters = length <= LONGEST_STRING
                                      ? memory_copy(memory, address + PHP_STRING_CHARACTERS, length)
                                      : NULL;
    return characters ? g_string_new_len(characters, (gssize)length) : NULL;
}

/* The hash that PHP keeps in a string, or 0 for none. */
static uint64_t hash_whole(const GString *string)
{
    uint64_t hash = 5381;
    for (size_t i = 0; i < string->len; i++)
        hash = hash * 33 + (uint64_t)string->str[i];
    return string->len ? hash | UINT64_C(1) << 63 : 0;
}

static uint64_t hash_tail(const GString *string)
{
    uint64_t tail[PHP_TAIL_WORDS] = {0};
    size_t size = MIN(string->len, sizeof tail);
    memcpy(tail, string->str + string->len - size, size);
    return php_hash_tail(string->len, tail);
}

/* The file has either of the hashes of php_hash_file(). */
static bool has_identity(const struct php_frame *frame, const GString *name,
                         const GString *class_name, const GString *file)
{
    const uint64_t file_hashes[] = {hash_whole(file), php_mix(frame->file, hash_tail(file))};
    for (size_t i = 0; i < G_N_ELEMENTS(file_hashes); i++)
        if (php_identity(hash_tail(name), hash_whole(class_name), file_hashes[i],
                         frame->first_line) == frame->identity)
            return true;
    return false;
}

/* A request's strings may have been freed since the walk. Then they do not give its identity. */
static struct runtime_function *read_function(struct memory *memory, const struct php_frame *frame)
{
    g_autoptr(GString) name = read_string(memory, frame->name);
    g_autoptr(GString) class_name = read_string(memory, frame->class_name);
    g_autoptr(GString) file = read_string(memory, frame->file);
    if (!name || !class_name || !file || !has_identity(frame, name, class_name, file))
        return NULL;
    g_autofree char *qualified = g_strconcat(class_name->str, class_name->len ? "::" : "",
                                             name->len ? name->str : "{main}", NULL);
    return runtime_function_new(qualified, file->len ? file->str : "[php]", (int)frame->first_line,
                                0);
}

static const struct runtime_function *function_of(struct instance *php, struct memory *memory,
                                                  const struct php_frame *frame)
{
    struct runtime_function *function = g_hash_table_lookup(php->functions, &frame->identity);
    if (!function && (function = read_function(memory, frame)))
        g_hash_table_insert(php->functions, g_memdup2(&frame->identity, sizeof frame->identity),
                            function);
    return function ?: php->build->unknown;
}

/* The first native frame from `from` on that is in execute_ex(), or the count of them all. */
static size_t find_interpreter(const struct instance *php, const struct trace *native, size_t from)
{
    const struct exported *interpreter = &php->build->interpreter;
    while (from < native->count &&
           native->addresses[from] - php->bias - interpreter->address >= interpreter->size)
        from++;
    return from;
}

/* The innermost execute_ex() may not have linked its frame yet, or may have unlinked it. */
static size_t find_first_interpreter(const struct instance *php, const struct trace *native,
                                     const struct php_frame *frames, size_t count)
{
    size_t first = find_interpreter(php, native, 0), calls = 0, runs = 0;
    for (size_t at = first; at < native->count; at = find_interpreter(php, native, at + 1))
        calls++;
    for (size_t i = 0; i < count; i++)
        runs += frames[i].is_first_of_call;
    bool are_whole = native->whole && frames[count - 1].is_outermost;
    return are_whole && calls > runs ? find_interpreter(php, native, first + 1) : first;
}

static bool runs_destructor(struct instance *php, struct memory *memory,
                            const struct php_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (g_str_has_suffix(function_of(php, memory, &frames[i])->name->chars, "::__destruct"))
            return true;
    return false;
}

static void list_frames(void *instance, const struct runtime_sample *sample,
                        struct runtime_frames *listed)
{
    struct instance *php = instance;
    size_t count = sample->walk_count ? (sample->walk_count - 1) / PHP_FRAME_WORDS : 0;
    if (!count)
        return;
    if (g_hash_table_size(php->functions) > MOST_FUNCTIONS)
        g_hash_table_remove_all(php->functions);
    const struct php_frame *frames = (const void *)(sample->walk + 1);
    size_t natives = sample->native->count;
    size_t host = find_first_interpreter(php, sample->native, frames, count);
    if (sample->walk[0] && !runs_destructor(php, sample->memory, frames, count))
        runtime_frames_add(listed, php->build->collector, 0, host);
    for (size_t i = 0; i < count; i++) {
        const struct runtime_function *function = function_of(php, sample->memory, &frames[i]);
        int line = function == php->build->unknown ? 0 : frames[i].line;
        /* A function that is written in C is a callee of the interpreter. */
        if (!runtime_frames_add(listed, function, line,
                                frames[i].file ? MIN(host + 1, natives) : host))
            return;
        /* There is none further out for a fiber, or for a generator that is about to be resumed. */
        size_t next =
            frames[i].is_first_of_call ? find_interpreter(php, sample->native, host + 1) : host;
        host = next < natives ? next : host;
    }
    listed->is_cut = sample->wants_callers && !frames[count - 1].is_outermost;
}

/* Functions of the bundled extensions have frames of their own, and so has the collector. */
static bool is_machinery(const char *symbol G_GNUC_UNUSED)
{
    return true;
}

static void run_walker(struct walk *walk)
{
    walk_run(walk, php_start, php_step);
}

const struct runtime_type php_runtime = {
    .name = "PHP",
    .file_names = (const char *const[]){"php*", "libphp*", "lsphp*", NULL},
    .telltale = "execute_ex",
    .walker = &php_walker,
    .run_walker = run_walker,
    .generates_code = true,
    .is_machinery = is_machinery,
    .examine = examine,
    .free_build = free_build,
    .attach = attach,
    .detach = detach,
    .list_frames = list_frames,
};
