/*
 * Chance bytes never make a heap, so this makes a small one, with a stack, and takes the input as
 * changes to it. Each is two bytes for the index of a word, one for the kind, and two for a value.
 */
#include "engine/runtimes/v8/v8.h"

#include <string.h>

#include "engine/runtimes/v8/heap.h"
#include "engine/store/maps.h"
#include "engine/store/modules.h"
#include "tests/fuzz/fuzz.h"

enum { BASE = 1 << 20, WORDS = 1024, STACK_WORDS = 48, BUILTINS = 1 << 16, CHANGE_SIZE = 5 };
enum { ONE_BYTE = 8, CONS = 41, SLICED = 43, OTHER = 130, SHARED, SCOPE, SCRIPT, BYTECODE };
enum { CODE = 140, STREAM, CLOSURE, OPTIMIZED = 12, BASELINE = 10 };

static const struct v8_build build = {
    .version = 12,
    .map_type = 12,
    .first_function_type = CLOSURE,
    .last_function_type = CLOSURE,
    .shared_type = SHARED,
    .scope_type = SCOPE,
    .script_type = SCRIPT,
    .bytecode_type = BYTECODE,
    .code_type = CODE,
    .stream_type = STREAM,
    .function_shared = 8,
    .shared_name = 16,
    .shared_script = 24,
    .shared_flags = 32,
    .scope_local_count = 0,
    .scope_first_local = 1,
    .bytecode_data = 24,
    .bytecode_positions = 16,
    .code_flags = 24,
    .code_size = 48,
    .code_deoptimization = 8,
    .code_positions = 16,
    .baseline_kind = BASELINE,
    .deoptimization_literals = 0,
    .deoptimization_inlinings = 2,
    .deoptimization_exits = 3,
    .wasm_frame = 4,
    .regexp_frame = 5,
    .builtins_start = BUILTINS,
    .builtins_end = 2UL * BUILTINS,
};

static uint64_t words[WORDS]; /* the stack comes first */
static size_t used;

static bool read_words(struct memory *memory G_GNUC_UNUSED, uint64_t address, void *to, size_t size)
{
    if (address - BASE > sizeof words || size > sizeof words - (address - BASE))
        return false;
    memcpy(to, (char *)words + (address - BASE), size);
    return true;
}

static uint64_t address_of(size_t index)
{
    return BASE + index * sizeof *words;
}

static uint64_t integer(uint64_t number)
{
    return number << 32;
}

/* Adds an object, after a map of its own. */
static uint64_t add_object(uint64_t type, const uint64_t *fields, size_t size)
{
    size_t map = used;
    words[map] = address_of(STACK_WORDS) + 1;
    words[map + 1] = integer(type);
    words[map + 2] = address_of(map) + 1;
    memcpy(&words[map + 3], fields, size);
    used += 3 + size / sizeof *fields;
    return address_of(map + 2) + 1;
}

#define OBJECT(type, ...)                                                                          \
    add_object(type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* Returns an address in the instructions. */
static uint64_t add_code(uint64_t kind, uint64_t data, uint64_t positions)
{
    /* Maglev's: an exit at 30, a branch to it, and after the instructions a call that has it. */
    uint64_t relocations = OBJECT(OTHER, integer(21), 0, 0, 0);
    uint8_t *bytes = (uint8_t *)&words[used - 3];
    bytes[20] = 0x47;
    bytes[14] = 0x4b;
    bytes[8] = 0x4f;
    bytes[5] = 0x53;
    uint64_t stream =
        OBJECT(STREAM, 0, relocations, 0x18800f, 0, 0, 0, 0, 0, 0, 0, integer(1), 0x91, 0x1f0114);
    uint64_t start = stream - 1 + 24;
    words[(stream - BASE) / sizeof *words + 1] =
        OBJECT(CODE, data, positions, kind, stream, start, 64);
    return start + 40;
}

/* Makes frames of optimized code, baseline code, the interpreter and Maglev. Returns the innermost
 * pc. */
static uint64_t make_process(void)
{
    memset(words, 0, sizeof words);
    used = STACK_WORDS;
    uint64_t text = OBJECT(ONE_BYTE, integer(8), 0x0a660a640a620a61);
    uint64_t slice = OBJECT(SLICED, integer(1), text, integer(2));
    uint64_t source = OBJECT(CONS, integer(9), text, slice);
    uint64_t script = OBJECT(SCRIPT, source, slice, 0, 0, 0, 0, 0, integer(7));
    uint64_t scope = OBJECT(SCOPE, 0, slice, 0, source, integer(1), integer(8));
    uint64_t positions = OBJECT(OTHER, integer(8), 0x1080808080020c00);
    uint64_t bytecode = OBJECT(BYTECODE, 0, positions);
    uint64_t shared = OBJECT(SHARED, bytecode, scope, script, integer(1));
    uint64_t closure = OBJECT(CLOSURE, shared);
    uint64_t literals = OBJECT(OTHER, integer(1), shared);
    uint64_t inlinings = OBJECT(OTHER, integer(16), 6, 0);
    uint64_t data = OBJECT(OTHER, integer(6), literals, shared, inlinings, 0, 0, integer(30));
    const uint64_t returns[] = {add_code(BASELINE, bytecode, 0), BUILTINS + 9,
                                add_code(OPTIMIZED, data, 0), 0};
    for (size_t i = 0; i < G_N_ELEMENTS(returns); i++) {
        const uint64_t frame[] = {integer(30), bytecode, 1, closure, script, address_of(i * 8 + 14),
                                  returns[i]};
        memcpy(&words[i * 8 + 1], frame, sizeof frame);
    }
    return add_code(OPTIMIZED, data, positions);
}

static void change(const uint8_t *bytes)
{
    uint64_t *word = &words[(size_t)(bytes[0] | bytes[1] << 8) % used];
    uint64_t value = (uint64_t)(bytes[3] | bytes[4] << 8);
    const uint64_t choices[] = {value,
                                integer(value),
                                integer(-value),
                                address_of(value % used) + 1,
                                words[value % used],
                                *word ^ UINT64_C(1) << value % 64};
    *word = choices[bytes[2] % G_N_ELEMENTS(choices)];
}

/* The lowest bits of `choice` say what kind of sample it is. Returns the number of frames. */
static size_t take_sample(void *instance, struct walk *walk, struct maps *maps, uint8_t choice)
{
    uint64_t addresses[8] = {walk->pc}, stack_pointers[8], frame_pointers[8], fp = walk->fp;
    struct trace native = {addresses, stack_pointers, frame_pointers, .count = 8};
    for (size_t i = 0; i < native.count; i++) {
        stack_pointers[i] = choice & 4 && i > 1 ? 0 : BASE;
        frame_pointers[i] = fp;
        if (i + 1 < native.count)
            addresses[i + 1] = memory_u64(walk->memory, fp + sizeof fp) - 1;
        fp = memory_u64(walk->memory, fp);
    }
    struct unwind_input stack = {.machine = machine_of(OWN_MACHINE),
                                 .stack = (uint8_t *)words,
                                 .stack_size = STACK_WORDS * sizeof *words};
    stack.registers[stack.machine->sp] = BASE;
    walk->count = 0;
    walk->wants_callers = !(choice & 1);
    if (choice & 2)
        walk_run(walk, v8_start, v8_step);
    struct runtime_sample sample = {.memory = walk->memory,
                                    .maps = maps,
                                    .time = UINT64_MAX / 2,
                                    .wants_callers = walk->wants_callers,
                                    .native = &native,
                                    .stack = &stack,
                                    .walk = walk->words,
                                    .walk_count = walk->count};
    struct runtime_frame room[16];
    struct runtime_frames frames = {.at = room, .capacity = sample.wants_callers ? 16 : 1};
    v8_runtime.list_frames(instance, &sample, &frames);
    for (size_t i = 0; i < frames.count; i++)
        g_assert(room[i].function->name && room[i].line >= 0 && room[i].callees <= native.count);
    return frames.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct walk walk;
    static struct memory memory = {read_words};
    g_autoptr(ElfFile) file = elf_file_new(file_from_memory(data, size));
    struct error error;
    g_free(file ? v8_runtime.examine(file, &error) : NULL);

    struct maps *maps = maps_new();
    maps_insert(&maps, (struct mapping){BASE, BASE + sizeof words, 0, MODULE_ANONYMOUS});
    maps_insert(&maps,
                (struct mapping){build.builtins_start, build.builtins_end, 0, FIXED_MODULES});
    memset(&walk, 0, offsetof(struct walk, words));
    void *instance = v8_runtime.attach(&build, 0, &walk.settings);
    uint64_t pc = make_process();
    walk.memory = &memory;
    walk.pc = pc;
    walk.sp = BASE;
    walk.fp = address_of(6);
    if (!size || data[0] & 8)
        g_assert(take_sample(instance, &walk, maps, 0) == 5);
    for (size_t at = 0; at + CHANGE_SIZE <= MIN(size, 200); at += CHANGE_SIZE) {
        change(data + at);
        walk.pc = data[at + 2] & 128 ? BUILTINS : pc - data[at + 1] % 40;
        take_sample(instance, &walk, maps, data[at + 2] >> 3);
    }
    v8_runtime.detach(instance);
    maps_unref(maps);
    return 0;
}
