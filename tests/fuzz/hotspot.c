/*
 * A JVM's memory, and a stack in it. The input changes a small JVM that is right to start with, so
 * that its checks are passed: each three bytes are a place and a byte to put there.
 */
#include <string.h>

#include "engine/runtimes/hotspot/callers.h"
#include "tests/fuzz/fuzz.h"

/* Addresses in the image. */
enum {
    STACK = 0x100,
    METHOD = 0x300,
    CONSTANT = 0x340,
    POOL = 0x3c0,
    CLASS = 0x3f0,
    SYMBOL = 0x400,
    NAME = 0x420,
    SEGMENTS = 0x440,
    HEAP = 0x480,
    BLOB = HEAP + 16,
    CODE = 0x540,
    METADATA = 0x5c0,
    SCOPES = 0x5d0,
    DESCS = 0x5e0,
    INTERPRETER = 0x600,
    IMAGE_SIZE = 0xa00,
};

static uint8_t image[IMAGE_SIZE];

/* Where each member is in its structure, and what it holds. */
static const struct {
    enum field field;
    uint16_t base, offset, value;
} members[] = {
    {BLOCK_HEADER_SIZE, 0, 16, 0},
    {BLOCK_USED, HEAP, 8, 1},
    {BLOB_NAME, BLOB, 0, NAME},
    {BLOB_SIZE, BLOB, 8, IMAGE_SIZE - BLOB},
    {BLOB_FRAME_SIZE, BLOB, 12, 4},
    {BLOB_FRAME_COMPLETE, BLOB, 16, 12},
    {BLOB_CODE_BEGIN, BLOB, 24, CODE},
    {NMETHOD_METHOD, BLOB, 32, METHOD},
    {NMETHOD_COMPILE_ID, BLOB, 40, 1},
    {NMETHOD_STUB_OFFSET, BLOB, 44, METADATA - 8 - BLOB},
    {NMETHOD_ORIGINAL_PC, BLOB, 48, 8},
    {NMETHOD_PCS_OFFSET, BLOB, 52, DESCS - BLOB},
    {NMETHOD_VERIFIED_ENTRY, BLOB, 56, CODE},
    {NMETHOD_DEOPT_BEGIN, BLOB, 64, METADATA - 4},
    {NMETHOD_SCOPES_BEGIN, BLOB, 72, SCOPES},
    {NMETHOD_METADATA_OFFSET, BLOB, 80, METADATA - BLOB},
    {NMETHOD_DEPENDENCIES_OFFSET, BLOB, 84, DESCS + 16 - BLOB},
    {PC_DESC_SIZE, 0, 8, 0},
    {PC_DESC_PC, DESCS, 0, 64},
    {PC_DESC_SCOPE, DESCS, 4, 1},
    {METHOD_CONST, METHOD, 0, CONSTANT},
    {METHOD_INTERPRETER_ENTRY, METHOD, 8, INTERPRETER},
    {CONST_METHOD_POOL, CONSTANT, 0, POOL},
    {CONST_METHOD_WORDS, CONSTANT, 8, 8},
    {CONST_METHOD_FLAGS, CONSTANT, 12, 1},
    {CONST_METHOD_CODE_SIZE, CONSTANT, 14, 8},
    {CONST_METHOD_NAME, CONSTANT, 16, 1},
    {CONST_METHOD_SIGNATURE, CONSTANT, 18, 1},
    {CONST_METHOD_SIZE, CONSTANT + 8, 24, 0x0909},
    {POOL_HOLDER, POOL, 0, CLASS},
    {POOL_SOURCE_FILE, POOL, 8, 1},
    {POOL_SIZE, POOL + 8, 16, SYMBOL},
    {CLASS_NAME, CLASS, 0, SYMBOL},
    {SYMBOL_LENGTH, SYMBOL, 0, 18},
    {SYMBOL_BODY, 0, 2, 0},
};

static void put(size_t address, uint16_t value)
{
    memcpy(image + address, &value, sizeof value);
}

static void make_jvm(struct pcs *pcs)
{
    memset(image, 0, sizeof image);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        pcs->jvm.layout.at[members[i].field] = members[i].offset;
        pcs->jvm.layout.has[members[i].field] = true;
        put(members[i].base + members[i].offset, members[i].value);
    }
    g_strlcpy((char *)image + SYMBOL + 2, "(a/$$Lambda$1+0x12", NAME - SYMBOL - 2);
    g_strlcpy((char *)image + NAME, "nmethod", SEGMENTS - NAME);
    memset(image + SEGMENTS + 1, 1, HEAP - SEGMENTS - 1);
    put(METADATA, METHOD);
    put(SCOPES + 2, 0x0101);
    for (size_t slot = STACK + 24; slot < METHOD; slot += 32)
        put(slot, CODE + 64);
    put(STACK + 104, METHOD);
    pcs->blobs.heaps[pcs->blobs.heap_count++] = (struct code_heap){HEAP, IMAGE_SIZE, SEGMENTS, 7};
    pcs->blobs.low = HEAP;
    pcs->blobs.interpreter = INTERPRETER;
    pcs->blobs.high = pcs->blobs.interpreter_end = IMAGE_SIZE;
}

static bool read_image(struct memory *memory, uint64_t address, void *to, size_t size)
{
    (void)memory;
    if (address > sizeof image || size > sizeof image - address)
        return false;
    memcpy(to, image + address, size);
    return true;
}

static const struct rule *rule_at(void *context, uint64_t address)
{
    (void)context;
    static const struct rule none;
    return address < IMAGE_SIZE ? &none : NULL;
}

static void amend_rule(void *pcs, const struct unwind_input *input, const struct frame_state *frame,
                       struct rule *rule)
{
    (void)input;
    if (!frame->fp && ((struct pcs *)pcs)->cpu->size_of_locals)
        callers_recover_pointer(pcs, frame, rule);
    struct activation activation = callers_unwind(pcs, frame, rule);
    if (!activation.compiled)
        return;
    pcs_name(pcs, activation.compiled);
    for (size_t i = 0; i < activation.compiled->frame_count; i++)
        g_assert(activation.compiled->frames[i].function->name);
}

/* The registers are the first bytes of the image, two for each. */
static void take_sample(struct pcs *pcs, const struct machine *machine, uint64_t time)
{
    struct unwind_input stack = {.machine = machine,
                                 .known = (UINT64_C(1) << MAX_REGISTERS) - 1,
                                 .stack = image + STACK,
                                 .stack_size = METHOD - STACK,
                                 .rule_at = rule_at,
                                 .amend_rule = amend_rule,
                                 .context = pcs};
    struct memory memory = {.read = read_image};
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        stack.registers[i] = memory_u16(&memory, 2 * i);
    stack.registers[machine->sp] = STACK;
    stack.registers[machine->fp] ^= STACK + 128;
    stack.registers[machine->pc] ^= time % 2 ? CODE + 32 : INTERPRETER + 64;
    pcs->jvm.sample = &(struct runtime_sample){
        .memory = &memory, .time = time, .memory_time = &time, .stack = &stack};
    uint64_t addresses[32];
    unwind(&stack, &(struct trace){.addresses = addresses, .capacity = G_N_ELEMENTS(addresses)});
}

/* The input as libjvm.so, which is also the memory that has the tables. */
static void read_tables(const uint8_t *data, size_t size)
{
    g_autoptr(ElfFile) file = elf_file_new(file_from_memory(data, size));
    struct error error;
    struct jvm_build *build = file ? jvm_build_new(file, &error) : NULL;
    if (!build)
        return;
    memset(image, 0, sizeof image);
    memcpy(image, data, MIN(size, sizeof image));
    struct layout layout;
    layout_read(&layout, build, 0, &(struct memory){.read = read_image}, &error);
    jvm_build_free(build);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_tables(data, size);
    cpu_x86_64.size_of_locals(data, size);
    cpu_x86_64.has_loop_around(data, size, size / 2);
    cpu_arm64.has_loop_around(data, size, size / 2);

    bool is_arm = size && *data & 1;
    struct pcs pcs;
    pcs_init(&pcs, is_arm ? &cpu_arm64 : &cpu_x86_64);
    make_jvm(&pcs);
    pcs.jvm.layout.version = size && *data & 2 ? 25 : 17;
    uint64_t time = 1;
    for (size_t i = 1; i + 3 <= MIN(size, 256); i += 3) {
        image[(data[i] | (size_t)data[i + 1] << 8) % IMAGE_SIZE] = data[i + 2];
        if (data[i + 1] & 0x80)
            take_sample(&pcs, machine_of(is_arm ? EM_AARCH64 : EM_X86_64), time++);
    }
    pcs_destroy(&pcs);
    return 0;
}
