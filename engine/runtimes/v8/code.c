#include "engine/runtimes/v8/code.h"

#include <string.h>

#include "engine/base/clock.h"
#include "engine/runtimes/v8/maglev.h"

enum {
    STREAM_CODE = 8,
    CODE_STREAM = 32,
    CODE_START = 40,
    KIND_MASK = 15,
    REGEXP_KIND = 3,
    HEAP_PAGE = 256 * 1024,
    SEARCH_PIECE = 2048,
    PLACE_SIZE = 16, /* every object is aligned to this, so such a range is within one */
    ENTRY_SIZE = 128,
    POSITION_SIZE = 16,
};

#define EMPTY_PAGE_LIFE (500 * MILLISECOND)

/* For a range of PLACE_SIZE, or for a whole page that has no code of the heap's. */
struct place {
    uint64_t address;
    struct v8_code *code;
    uint64_t empty_until;
};

struct bytecode {
    uint64_t address;
    const struct v8_function *function;
    uint64_t position_table;
    GArray *positions; /* NULL until they are asked for */
};

static void clear_code(struct v8_code *code)
{
    g_clear_pointer(&code->positions, g_array_unref);
    g_free(code->inlinings);
    g_free(code->inlined);
}

static void free_code(void *code)
{
    clear_code(code);
    g_free(code);
}

static void free_bytecode(void *pointer)
{
    struct bytecode *bytecode = pointer;
    g_clear_pointer(&bytecode->positions, g_array_unref);
    g_free(bytecode);
}

void v8_codes_init(struct v8_codes *codes, struct v8_functions *functions)
{
    *codes = (struct v8_codes){
        .functions = functions,
        .codes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_code),
        .places = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .bytecodes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_bytecode),
    };
}

void v8_codes_destroy(struct v8_codes *codes)
{
    g_hash_table_unref(codes->codes);
    g_hash_table_unref(codes->places);
    g_hash_table_unref(codes->bytecodes);
}

/* The entry for an address, which is the first member. A new one is zeroes otherwise. */
static void *entry_for(struct v8_codes *codes, GHashTable *table, uint64_t address, size_t size)
{
    uint64_t *entry = g_hash_table_lookup(table, &address);
    if (!entry) {
        entry = g_malloc0(size);
        *entry = address;
        g_hash_table_insert(table, entry, entry);
        codes->size += ENTRY_SIZE;
    }
    return entry;
}

static bool read_facts(const struct v8_heap *heap, uint64_t stream, struct v8_code_facts *facts)
{
    const struct v8_build *build = heap->build;
    if (v8_type(heap, stream) != build->stream_type)
        return false;
    uint64_t code = build->code_header_size ? stream : v8_field(heap, stream, STREAM_CODE);
    if (code != stream && v8_field(heap, code, CODE_STREAM) != stream)
        return false;
    uint32_t kind = v8_field(heap, code, build->code_flags) & KIND_MASK;
    *facts = (struct v8_code_facts){
        .start =
            code == stream ? code - 1 + build->code_header_size : v8_field(heap, code, CODE_START),
        .size = (uint32_t)v8_field(heap, code, build->code_size),
        .data = v8_field(heap, code, build->code_deoptimization),
        .position_table = v8_field(heap, code, build->code_positions),
        .kind = kind > build->baseline_kind    ? V8_CODE_OPTIMIZED
                : kind == build->baseline_kind ? V8_CODE_BASELINE
                : kind == REGEXP_KIND          ? V8_CODE_REGEXP
                                               : V8_CODE_OTHER,
    };
    return true;
}

static void read_optimized(struct v8_codes *codes, struct v8_code *code)
{
    const struct v8_heap *heap = codes->functions->heap;
    uint32_t inlinings = heap->build->deoptimization_inlinings;
    uint64_t shared = v8_element(heap, code->facts.data, inlinings - 1);
    if (heap->build->wrapper_type && v8_type(heap, shared) == heap->build->wrapper_type)
        shared = v8_field(heap, shared, V8_WORD);
    code->function = v8_function_at(codes->functions, shared);
    code->positions = v8_positions_read(heap, code->facts.position_table);
    size_t size;
    code->inlinings = (void *)v8_bytes(heap, v8_element(heap, code->facts.data, inlinings), &size);
    code->inlining_count = size / sizeof *code->inlinings;
    code->inlined = g_new0(const struct v8_function *, code->inlining_count);
    if (!code->positions->len && heap->build->deoptimization_exits)
        v8_maglev_add_positions(heap, code);
    codes->size += 2 * size + (size_t)code->positions->len * POSITION_SIZE;
}

/* The code whose instructions `stream` holds, brought up to date. NULL unless it has `pc`. */
static struct v8_code *code_in(struct v8_codes *codes, uint64_t stream, uint64_t pc)
{
    struct v8_code_facts facts;
    if (!read_facts(codes->functions->heap, stream, &facts) || pc - facts.start >= facts.size)
        return NULL;
    struct v8_code *code = entry_for(codes, codes->codes, stream, sizeof *code);
    if (memcmp(&facts, &code->facts, sizeof facts) == 0)
        return code;
    struct v8_code old = *code;
    *code = (struct v8_code){.address = stream, .facts = facts, .replaced_at = old.replaced_at};
    if (facts.kind == V8_CODE_OPTIMIZED)
        read_optimized(codes, code);
    bool is_same = v8_function_is(old.function, code->function);
    code->found_at = is_same ? old.found_at : clock_now();
    if (old.function && !is_same)
        code->replaced_at = code->found_at;
    clear_code(&old);
    return code;
}

static bool may_be_pointer(uint64_t word)
{
    return v8_is_object(word) && word >> 48 == 0 && word >= HEAP_PAGE;
}

/* Searches back to the start of the page for the object that holds instructions. 0 if none does. */
static uint64_t find_stream(const struct v8_heap *heap, uint64_t pc)
{
    enum { MOST_FALSE_STARTS = 64 };
    uint64_t words[SEARCH_PIECE / V8_WORD], later = 0;
    size_t false_starts = 0;
    for (uint64_t end = pc - pc % V8_WORD; end % HEAP_PAGE;) {
        uint64_t start = (end - 1) - (end - 1) % SEARCH_PIECE;
        if (!memory_read(heap->memory, start, words, end - start))
            return 0;
        for (size_t i = (end - start) / V8_WORD; i-- > 0; later = words[i]) {
            if (!may_be_pointer(words[i]) || !may_be_pointer(later))
                continue;
            if (v8_type_in_map(heap, words[i]) == heap->build->stream_type)
                return start + i * V8_WORD + 1;
            if (++false_starts == MOST_FALSE_STARTS)
                return 0;
        }
        end = start;
    }
    return 0;
}

struct v8_code *v8_code_at(struct v8_codes *codes, uint64_t pc, uint64_t time)
{
    uint64_t address = pc - pc % PLACE_SIZE, page = pc - pc % HEAP_PAGE;
    struct place *place = g_hash_table_lookup(codes->places, &address);
    struct v8_code *old = place ? place->code : NULL;
    struct v8_code *code = old ? code_in(codes, old->address, pc) : NULL;
    if (code)
        return code;
    place = g_hash_table_lookup(codes->places, &page);
    if (place && time < place->empty_until)
        return NULL;
    uint64_t stream = find_stream(codes->functions->heap, pc);
    if (!stream) {
        place = entry_for(codes, codes->places, page, sizeof *place);
        place->empty_until = time + EMPTY_PAGE_LIFE;
        return NULL;
    }
    code = code_in(codes, stream, pc);
    if (code && old)
        code->replaced_at = clock_now();
    place = entry_for(codes, codes->places, address, sizeof *place);
    place->code = code;
    return code;
}

const struct v8_function *v8_code_inlined(struct v8_codes *codes, struct v8_code *code,
                                          size_t inlining)
{
    const struct v8_heap *heap = codes->functions->heap;
    int32_t literal = code->inlinings[inlining].literal;
    if (literal < 0)
        return code->function;
    if (!code->inlined[inlining]) {
        uint64_t literals =
            v8_element(heap, code->facts.data, heap->build->deoptimization_literals);
        code->inlined[inlining] =
            v8_function_at(codes->functions, v8_element(heap, literals, (uint32_t)literal));
    }
    return code->inlined[inlining];
}

/* The instructions that set the frame pointer and restore it, and how soon a return follows. */
#ifdef __aarch64__
static const uint8_t enter[] = {0xfd, 0x03, 0x00, 0x91}; /* mov x29, sp */
static const uint8_t leave[] = {0xfd, 0x7b, 0xc1, 0xa8}; /* ldp x29, x30, [sp], #16 */
enum { EPILOGUE_SIZE = 28 };
#else
static const uint8_t enter[] = {0x55, 0x48, 0x89, 0xe5}; /* push rbp; mov rbp, rsp */
static const uint8_t leave[] = {0x48, 0x8b, 0xe5, 0x5d}; /* mov rsp, rbp; pop rbp */
enum { EPILOGUE_SIZE = 24 };
#endif

enum { PROLOGUE_SIZE = 128, BASELINE_PROLOGUE_SIZE = 32 };

bool v8_code_is_baseline_prologue(const struct v8_code *code, uint64_t pc)
{
    return code->facts.kind == V8_CODE_BASELINE && pc - code->facts.start < BASELINE_PROLOGUE_SIZE;
}

bool v8_code_is_frameless(const struct v8_codes *codes, const struct v8_code *code, uint64_t pc)
{
    struct memory *memory = codes->functions->heap->memory;
    uint64_t offset = pc - code->facts.start;
    uint8_t bytes[PROLOGUE_SIZE];
    if (code->facts.kind == V8_CODE_BASELINE)
        return v8_code_is_baseline_prologue(code, pc);
    if (offset < PROLOGUE_SIZE && memory_read(memory, code->facts.start, bytes, sizeof bytes)) {
        const uint8_t *found = memmem(bytes, sizeof bytes, enter, sizeof enter);
        if (found && offset < (size_t)(found - bytes) + sizeof enter)
            return true;
    }
    size_t size = EPILOGUE_SIZE + sizeof leave;
    return memory_read(memory, pc - size, bytes, size) && memmem(bytes, size, leave, sizeof leave);
}

bool v8_bytecode_confirm(struct v8_codes *codes, uint64_t address,
                         const struct v8_function *function)
{
    if (!v8_function_has_bytecode(codes->functions, function, address))
        return false;
    struct bytecode *bytecode = entry_for(codes, codes->bytecodes, address, sizeof *bytecode);
    if (bytecode->function != function)
        g_clear_pointer(&bytecode->positions, g_array_unref);
    bytecode->function = function;
    return true;
}

const struct v8_function *v8_bytecode_function(struct v8_codes *codes, uint64_t address)
{
    const struct bytecode *bytecode = g_hash_table_lookup(codes->bytecodes, &address);
    return bytecode && v8_function_has_bytecode(codes->functions, bytecode->function, address)
               ? bytecode->function
               : NULL;
}

int32_t v8_bytecode_position(struct v8_codes *codes, uint64_t address, uint32_t offset)
{
    const struct v8_heap *heap = codes->functions->heap;
    struct bytecode *bytecode = g_hash_table_lookup(codes->bytecodes, &address);
    uint32_t first = heap->build->bytecode_data - 1; /* it counts from the tagged pointer */
    if (!bytecode || offset < first)
        return -1;
    /* V8 makes the table when it first needs it. */
    uint64_t table = v8_field(heap, address, heap->build->bytecode_positions);
    if (!bytecode->positions || table != bytecode->position_table) {
        g_clear_pointer(&bytecode->positions, g_array_unref);
        bytecode->position_table = table;
        bytecode->positions = v8_positions_read(heap, table);
        codes->size += (size_t)bytecode->positions->len * POSITION_SIZE;
    }
    return v8_positions_find(bytecode->positions, offset - first).in_script;
}
