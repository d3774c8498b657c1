#include "engine/runtimes/python/build.h"

#include <assert.h>
#include <string.h>

#include "symbols/exports.h"

enum {
    OLDEST_MINOR = 9,
    FIRST_DESCRIBED_MINOR = 13,
    NEWEST_MINOR = 15,
    LARGEST_LOOP = 1 << 20,
    GC_YOUNG_COUNT = 44, /* in the collector's state, up to 3.14 */
};

/* The versions that do not describe themselves. `interpreters` and `gil` are within _PyRuntime. */
static const struct python_layout old_layouts[] = {
    {.minor = 9,
     .interpreters = 32,
     .gil = 352,
     .interpreter_threads = 8,
     .gc_collecting = 816,
     .gc_young_count = 616 + GC_YOUNG_COUNT,
     .thread_frame = 24,
     .thread_id = 176,
     .code_line_table = 120},
    {.minor = 10,
     .interpreters = 32,
     .gil = 352,
     .interpreter_threads = 8,
     .gc_collecting = 816,
     .gc_young_count = 616 + GC_YOUNG_COUNT,
     .thread_frame = 24,
     .thread_id = 176,
     .code_line_table = 120},
    {.minor = 11,
     .interpreters = 40,
     .gil = 360,
     .interpreter_threads = 16,
     .gc_collecting = 848,
     .gc_young_count = 648 + GC_YOUNG_COUNT,
     .thread_frame = 56,
     .thread_id = 152,
     .thread_native_id = 160,
     .frame_owner = 68,
     .code_line_table = 136,
     .code_bytecode = 184},
    {.minor = 12,
     .interpreters = 40,
     .interpreter_gil = 384,
     .interpreter_threads = 72,
     .gc_collecting = 312,
     .gc_young_count = 112 + GC_YOUNG_COUNT,
     .thread_frame = 56,
     .thread_id = 136,
     .thread_native_id = 144,
     .frame_owner = 70,
     .code_line_table = 136,
     .code_bytecode = 192},
};

/* Which words of _Py_DebugOffsets have what. A version has 0 for what it lacks. */
struct debug_offsets {
    uint8_t gc, gil;                      /* of an interpreter */
    uint8_t thread, thread_id, wants_gil; /* the first starts a group, as do the next three */
    uint8_t frame, code, object;
    uint8_t code_copies, collecting, gc_frame;
};

static const struct debug_offsets debug_offsets[] = {
    {.gc = 10,
     .gil = 14,
     .thread = 19,
     .thread_id = 24,
     .frame = 28,
     .code = 34,
     .object = 44,
     .collecting = 72},
    {.gc = 11,
     .gil = 15,
     .thread = 22,
     .thread_id = 27,
     .frame = 31,
     .code = 39,
     .object = 50,
     .code_copies = 49,
     .collecting = 82},
    {.gc = 11,
     .gil = 15,
     .thread = 22,
     .thread_id = 30,
     .wants_gil = 35,
     .frame = 39,
     .code = 47,
     .object = 58,
     .code_copies = 57,
     .collecting = 95,
     .gc_frame = 96},
};

static_assert(G_N_ELEMENTS(old_layouts) == FIRST_DESCRIBED_MINOR - OLDEST_MINOR, "versions");
static_assert(G_N_ELEMENTS(debug_offsets) == NEWEST_MINOR - FIRST_DESCRIBED_MINOR + 1, "versions");

/* False for a build whose objects are not the usual ones, as with --with-trace-refs. */
static bool take_old_layout(const struct elf_file *file, uint64_t code_type, unsigned minor,
                            struct python_layout *layout)
{
    enum { TYPE_BASIC_SIZE = 32, OLD_CODE_SIZE = 176 };
    *layout = old_layouts[minor - OLDEST_MINOR];
    layout->object_header = 16;
    layout->ascii_header = minor <= 11 ? 48 : 40;
    layout->unicode_header = minor <= 11 ? 72 : 56;
    layout->unicode_kind_shift = 2;
    uint64_t size;
    return exports_read_data(file, code_type + TYPE_BASIC_SIZE, &size, sizeof size) &&
           size == (layout->code_bytecode ?: OLD_CODE_SIZE);
}

/* False unless the table also bears out what the walker takes for granted. */
static bool read_debug_offsets(const struct elf_file *file, uint64_t runtime, unsigned minor,
                               struct python_layout *layout)
{
    enum { IS_FREE_THREADED = 2, INTERPRETERS = 5, NEXT = 8, THREADS = 9, WORDS = 100 };
    uint64_t words[WORDS];
    if (!exports_read_data(file, runtime, words, sizeof words) || memcmp(words, "xdebugpy", 8) != 0)
        return false;
    const struct debug_offsets *at = &debug_offsets[minor - FIRST_DESCRIBED_MINOR];
    const uint64_t *thread = words + at->thread, *frame = words + at->frame;
    const uint64_t *code = words + at->code;
    bool is_free_threaded = words[IS_FREE_THREADED];
    uint64_t gc = words[at->gc], header = words[at->object];
    *layout = (struct python_layout){
        .minor = minor,
        .interpreters = words[INTERPRETERS],
        .interpreter_next = words[NEXT],
        .interpreter_threads = words[THREADS],
        .interpreter_gil = words[at->gil],
        /* Without the GIL, only the frame tells which thread collects. */
        .gc_collecting = !is_free_threaded || at->gc_frame ? gc + words[at->collecting] : 0,
        .gc_young_count = at->gc_frame ? 0 : gc + GC_YOUNG_COUNT,
        .gc_frame = at->gc_frame ? gc + words[at->gc_frame] : 0,
        .thread_frame = thread[4],
        .thread_id = words[at->thread_id],
        .thread_native_id = words[at->thread_id + 1],
        .thread_wants_gil = at->wants_gil ? words[at->wants_gil] : 0,
        .frame_owner = frame[5],
        .code_line_table = code[4],
        .code_bytecode = code[9],
        .code_copies = at->code_copies ? words[at->code_copies] : 0,
        .object_header = header,
        .ascii_header = header + 24,
        .unicode_header = header + 40,
        .unicode_kind_shift = is_free_threaded && minor >= 14 ? 8 : 2,
    };
    uint64_t line_table = layout->code_line_table;
    bool frame_fits = frame[1] == 8 && frame[2] == 0 && frame[3] == 56 &&
                      layout->frame_owner / 8 == (minor >= 14 ? 9 : 8);
    bool code_fits =
        code[1] == line_table - 24 && code[3] == line_table - 8 && code[5] == line_table - 68;
    return thread[2] == PYTHON_THREAD_NEXT && frame_fits && code_fits &&
           header == (is_free_threaded ? 32 : 16);
}

/* PY_VERSION_HEX, or 0 for what is older than 3.9. Before 3.11 only the functions tell. */
static uint32_t read_version(const struct elf_file *file, const struct exports *exports)
{
    const struct exported *symbol = exports_find(exports, "Py_Version");
    uint32_t version;
    if (symbol && exports_read_data(file, symbol->address, &version, sizeof version))
        return version;
    if (exports_find(exports, "Py_NewRef"))
        return 0x030a00f0;
    return exports_find(exports, "PyCMethod_New") ? 0x030900f0 : 0;
}

static bool read_layout(const struct elf_file *file, const struct exports *exports,
                        struct python_layout *layout, struct error *error)
{
    enum { RELEASE_CANDIDATE = 0xc };
    uint32_t version = read_version(file, exports);
    unsigned major = version >> 24, minor = version >> 16 & 0xff, level = version >> 4 & 0xf;
    if (!version)
        return error_set(error, "its version is older than 3.%d", OLDEST_MINOR);
    if (major != 3 || minor < OLDEST_MINOR || minor > NEWEST_MINOR)
        return error_set(error, "viewer does not know version %u.%u", major, minor);
    if (level < RELEASE_CANDIDATE)
        return error_set(error, "this is an alpha or a beta of version 3.%u", minor);
    const struct exported *runtime = exports_find(exports, "_PyRuntime");
    const struct exported *code_type = exports_find(exports, "PyCode_Type");
    if (!runtime || !code_type ||
        !(minor < FIRST_DESCRIBED_MINOR
              ? take_old_layout(file, code_type->address, minor, layout)
              : read_debug_offsets(file, runtime->address, minor, layout)))
        return error_set(error, "this build of version 3.%u has an unusual layout", minor);
    layout->interpreters += runtime->address;
    if (layout->gil)
        layout->gil += runtime->address;
    layout->is_arm64 = file->header.e_machine == EM_AARCH64;
    layout->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    return true;
}

static struct python_range segment_around(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        struct python_range range = {file->segments[i].p_vaddr, file->segments[i].p_filesz};
        if (file->segments[i].p_type == PT_LOAD && python_range_has(range, address))
            return range;
    }
    return (struct python_range){0};
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/*
 * On x86-64 GCC moves a function's rare paths away, and a stripped file has no symbol for them. But
 * hundreds of conditional jumps lead there, close together, and few other bytes look like such.
 */
static struct python_range find_cold_loop(const struct elf_file *file,
                                          const struct python_build *build)
{
    enum { JUMP_SIZE = 6, FEWEST_JUMPS = 32, WIDEST_GAP = 1024 };
    uint64_t offset, left;
    if (build->layout.is_arm64 || !elf_file_offset(file, build->loop.start, &offset, &left))
        return (struct python_range){0};
    g_autoptr(GBytes) bytes = elf_file_part(file, offset, MIN(build->loop.size, LARGEST_LOOP));
    size_t size = 0;
    const uint8_t *code = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i + JUMP_SIZE <= size; i++) {
        if (code[i] != 0x0f || (code[i + 1] & 0xf0) != 0x80)
            continue;
        int32_t distance;
        memcpy(&distance, code + i + 2, sizeof distance);
        uint64_t target = build->loop.start + i + JUMP_SIZE + (uint64_t)(int64_t)distance;
        if (python_range_has(build->text, target) && !python_range_has(build->loop, target))
            g_array_append_val(found, target);
    }
    if (found->len < FEWEST_JUMPS)
        return (struct python_range){0};
    g_array_sort(found, compare_addresses);
    const uint64_t *targets = &g_array_index(found, uint64_t, 0);
    size_t first = found->len / 2, last = first;
    while (first > 0 && targets[first] - targets[first - 1] < WIDEST_GAP)
        first--;
    while (last + 1 < found->len && targets[last + 1] - targets[last] < WIDEST_GAP)
        last++;
    return (struct python_range){targets[first], targets[last] - targets[first] + 1};
}

bool python_build_read(const struct elf_file *file, struct python_build *build, struct error *error)
{
    static const char *const names[] = {
        "_PyRuntime",  "_PyEval_EvalFrameDefault", "Py_Version", "Py_NewRef", "PyCMethod_New",
        "PyCode_Type", "PyEval_EvalCode",          NULL};
    struct exports *exports = exports_read(file, SHT_DYNSYM, names);
    /* A program that is linked statically has no dynamic symbols. */
    if (!exports_find(exports, "PyEval_EvalCode")) {
        exports_free(exports);
        exports = exports_read(file, SHT_SYMTAB, names);
    }
    *build = (struct python_build){0};
    bool is_python = exports_find(exports, "PyEval_EvalCode");
    bool is_read = is_python && read_layout(file, exports, &build->layout, error);
    if (is_python && !is_read)
        error_remedy(error,
                     "use a release of CPython from 3.%d to 3.%d; from 3.12, python -X perf "
                     "also names functions",
                     OLDEST_MINOR, NEWEST_MINOR);
    const struct exported *loop = exports_find(exports, "_PyEval_EvalFrameDefault");
    if (is_read && loop) {
        build->loop = (struct python_range){loop->address, loop->size};
        build->text = segment_around(file, loop->address);
        build->cold_loop = find_cold_loop(file, build);
    }
    exports_free(exports);
    return is_read;
}
