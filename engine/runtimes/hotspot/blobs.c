#include "engine/runtimes/hotspot/blobs.h"

#include "symbols/partition.h"

enum {
    FREE_SEGMENT = 0xff,
    MOST_HOPS = 1024,
    LARGEST_BLOB = 64 << 20,
    LARGEST_FRAME = 1 << 20,
    LARGEST_PART = 1 << 20, /* of a compiled method */
    LONGEST_BLOB_NAME = 128,
};

/* Blobs that overlap are equal. */
static int compare_blobs(const void *first, const void *second)
{
    const struct blob *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

void blobs_init(struct blobs *blobs)
{
    *blobs = (struct blobs){.known = g_tree_new(compare_blobs)};
}

void blobs_destroy(struct blobs *blobs)
{
    g_tree_unref(blobs->known);
}

bool blobs_locate(struct blobs *blobs, const struct jvm *jvm)
{
    const uint64_t *at = jvm->layout.at;
    uint64_t queue = jvm_u64(jvm, 0, INTERPRETER_QUEUE), list = jvm_u64(jvm, 0, CODE_HEAPS);
    blobs->call_stub_return = jvm_u64(jvm, 0, CALL_STUB_RETURN);
    if (!queue || !list || !blobs->call_stub_return ||
        jvm->layout.at[BLOCK_HEADER_SIZE] > LARGEST_BLOCK_HEADER ||
        at[BLOCK_USED] >= at[BLOCK_HEADER_SIZE])
        return false;
    blobs->interpreter = jvm_u64(jvm, queue, QUEUE_BUFFER);
    blobs->interpreter_end = blobs->interpreter + jvm_u32(jvm, queue, QUEUE_LIMIT);
    blobs->low = jvm_u64(jvm, 0, CODE_LOW_BOUND);
    blobs->high = jvm_u64(jvm, 0, CODE_HIGH_BOUND);
    uint32_t count = jvm_u32(jvm, list, ARRAY_LENGTH);
    blobs->heap_count = MIN(count, MOST_HEAPS);
    for (size_t i = 0; i < blobs->heap_count; i++) {
        uint64_t heap =
            memory_u64(jvm->sample->memory, jvm_u64(jvm, list, ARRAY_DATA) + i * sizeof heap);
        blobs->heaps[i] = (struct code_heap){
            .low = jvm_u64(jvm, heap + at[HEAP_MEMORY], SPACE_LOW),
            .high = jvm_u64(jvm, heap + at[HEAP_MEMORY], SPACE_HIGH),
            .segment_map = jvm_u64(jvm, heap + at[HEAP_SEGMENT_MAP], SPACE_LOW),
            .segment_shift = jvm_u32(jvm, heap, HEAP_SEGMENT_SHIFT) % 32,
        };
        if (!blobs->heaps[i].segment_map)
            return false;
    }
    return count && blobs->high <= INT64_MAX && blobs_span(blobs, blobs->interpreter);
}

/* A heap's map has a byte for each segment, which says how far to step back. Gives 0 if free. */
static uint64_t find_start(const struct blobs *blobs, const struct jvm *jvm, uint64_t address)
{
    for (const struct code_heap *heap = blobs->heaps; heap < blobs->heaps + blobs->heap_count;
         heap++) {
        if (address < heap->low || address >= heap->high)
            continue;
        uint64_t segment = (address - heap->low) >> heap->segment_shift;
        for (size_t hops = 0; hops < MOST_HOPS; hops++) {
            uint8_t step;
            if (!memory_read(jvm->sample->memory, heap->segment_map + segment, &step, 1) ||
                step == FREE_SEGMENT || step > segment)
                return 0;
            if (!step)
                return heap->low + (segment << heap->segment_shift) +
                       jvm->layout.at[BLOCK_HEADER_SIZE];
            segment -= step;
        }
    }
    return 0;
}

/* The end of a freed block is used first, so its compile id alone can outlast its code. */
static bool read_identity(const struct blob *blob, const struct jvm *jvm, struct blob_identity *to)
{
    const uint64_t *at = jvm->layout.at;
    struct memory *memory = jvm->sample->memory;
    uint64_t id = at[blob->kind == BLOB_COMPILED ? NMETHOD_COMPILE_ID : BLOB_NAME];
    *to = (struct blob_identity){0};
    return memory_read(memory, blob->start - at[BLOCK_HEADER_SIZE], to->block_header,
                       at[BLOCK_USED] + 1) &&
           memory_read(memory, blob->start + id, &to->compile_id, sizeof to->compile_id);
}

bool blob_is_current(struct blob *blob, const struct jvm *jvm)
{
    struct blob_identity now;
    /* If it cannot be read, the process has ended. */
    if (blob->is_gone || blob->seen_at >= jvm->sample->time || !read_identity(blob, jvm, &now))
        return !blob->is_gone;
    blob->is_gone = memcmp(&now, &blob->identity, sizeof now) != 0;
    if (!blob->is_gone)
        blob->seen_at = jvm_read_time(jvm);
    return !blob->is_gone;
}

static bool read_descs(struct blob *blob, struct jvm *jvm, uint64_t start, uint64_t end)
{
    const uint64_t *at = jvm->layout.at;
    uint64_t size = end - start, stride = at[PC_DESC_SIZE];
    if (size > LARGEST_PART || stride < sizeof *blob->descs ||
        MAX(at[PC_DESC_PC], at[PC_DESC_SCOPE]) > stride - sizeof(uint32_t))
        return false;
    g_autofree uint8_t *bytes = memory_copy(jvm->sample->memory, start, size);
    if (!bytes)
        return false;
    blob->descs = jvm_allocate(jvm, size / stride * sizeof *blob->descs);
    for (size_t i = 0; i < size / stride; i++) {
        struct pc_desc desc;
        memcpy(&desc.offset, bytes + i * stride + at[PC_DESC_PC], sizeof desc.offset);
        memcpy(&desc.scope, bytes + i * stride + at[PC_DESC_SCOPE], sizeof desc.scope);
        if (desc.scope && desc.offset < blob->end - blob->code)
            blob->descs[blob->desc_count++] = desc;
    }
    return true;
}

static const void *keep_copy(struct jvm *jvm, uint64_t start, uint64_t end)
{
    uint8_t *copy =
        end - start <= LARGEST_PART && !jvm_is_full(jvm) ? jvm_allocate(jvm, end - start) : NULL;
    return copy && memory_read(jvm->sample->memory, start, copy, end - start) ? copy : NULL;
}

static bool read_scopes(struct blob *blob, struct jvm *jvm, uint64_t start, uint64_t end)
{
    blob->scopes = keep_copy(jvm, start, end);
    blob->scopes_size = blob->scopes ? end - start : 0;
    return blob->scopes || start == end;
}

static void read_metadata(struct blob *blob, struct jvm *jvm, uint64_t start, uint64_t end)
{
    blob->metadata = keep_copy(jvm, start, end);
    blob->metadata_count = blob->metadata ? (end - start) / sizeof *blob->metadata : 0;
}

bool blob_read_code(struct blob *blob, struct jvm *jvm, uint64_t address, void *to, size_t size)
{
    bool is_within = address >= blob->start && address + size <= blob->stubs;
    if (is_within && !blob->copy)
        blob->copy = keep_copy(jvm, blob->start, blob->stubs);
    if (!is_within || !blob->copy)
        return memory_read(jvm->sample->memory, address, to, size);
    memcpy(to, blob->copy + (address - blob->start), size);
    return true;
}

/* A place in the blob, which some versions give as an address and others as an offset. */
static uint64_t read_place(const struct blob *blob, const struct jvm *jvm, enum field address,
                           enum field offset)
{
    if (jvm->layout.has[address])
        return jvm_u64(jvm, blob->start, address);
    return jvm->layout.has[offset] ? blob->start + jvm_u32(jvm, blob->start, offset) : 0;
}

static bool read_nmethod(struct blob *blob, struct jvm *jvm)
{
    uint64_t start = blob->start;
    blob->method = jvm_u64(jvm, start, NMETHOD_METHOD);
    blob->stubs = start + jvm_u32(jvm, start, NMETHOD_STUB_OFFSET);
    blob->original_pc_slot = jvm_u32(jvm, start, NMETHOD_ORIGINAL_PC);
    blob->deopt_handlers[0] = read_place(blob, jvm, NMETHOD_DEOPT_BEGIN, NMETHOD_DEOPT_OFFSET);
    blob->deopt_handlers[1] =
        read_place(blob, jvm, NMETHOD_HANDLE_DEOPT_BEGIN, NMETHOD_HANDLE_DEOPT_OFFSET);
    uint32_t descs = jvm_u32(jvm, start, NMETHOD_PCS_OFFSET);
    if (!jvm->layout.has[NMETHOD_IMMUTABLE_DATA]) {
        blob->entry = jvm_u64(jvm, start, NMETHOD_VERIFIED_ENTRY);

        uint64_t scopes = jvm_u64(jvm, start, NMETHOD_SCOPES_BEGIN);
        read_metadata(blob, jvm, start + jvm_u32(jvm, start, NMETHOD_METADATA_OFFSET), scopes);
        return read_scopes(blob, jvm, scopes, start + descs) &&
               read_descs(blob, jvm, start + descs,
                          start + jvm_u32(jvm, start, NMETHOD_DEPENDENCIES_OFFSET));
    }
    /* JDK 23 moved the scopes out of the code cache, and JDK 25 the metadata. */
    uint64_t data = jvm_u64(jvm, start, NMETHOD_IMMUTABLE_DATA);
    blob->entry = blob->code + jvm_u16(jvm, start, NMETHOD_VERIFIED_OFFSET);
    uint64_t scopes = data + jvm_u32(jvm, start, NMETHOD_SCOPES_OFFSET);
    if (jvm->layout.has[BLOB_MUTABLE_DATA]) {
        uint64_t part = jvm_u64(jvm, start, BLOB_MUTABLE_DATA);
        read_metadata(blob, jvm, part + jvm_u32(jvm, start, BLOB_RELOCATION_SIZE),
                      part + jvm_u32(jvm, start, BLOB_MUTABLE_SIZE));
    } else {
        uint64_t part = start + jvm_u32(jvm, start, BLOB_DATA_OFFSET);
        read_metadata(blob, jvm, part + jvm_u16(jvm, start, NMETHOD_METADATA_OFFSET), blob->end);
    }
    return read_descs(blob, jvm, data + descs, scopes) &&
           read_scopes(blob, jvm, scopes, data + jvm_u32(jvm, start, NMETHOD_IMMUTABLE_SIZE));
}

static enum blob_kind kind_of(const char *name, uint32_t frame_size)
{
    /* Those without a frame are the links of method handles. */
    if (g_str_has_suffix(name, "nmethod"))
        return frame_size ? BLOB_COMPILED : BLOB_ADAPTER;
    if (strstr(name, "adapters") || strstr(name, "vtable") || strstr(name, "InlineCache"))
        return BLOB_ADAPTER;
    if (strstr(name, "flush_icache"))
        return BLOB_LEAF;
    return strstr(name, "ontinuation") ? BLOB_CONTINUATION : BLOB_STUB;
}

static bool read_blob(struct blob *blob, struct jvm *jvm, uint64_t address)
{
    uint64_t start = blob->start;
    uint32_t size = jvm_u32(jvm, start, BLOB_SIZE), words = jvm_u32(jvm, start, BLOB_FRAME_SIZE);
    int16_t prologue = (int16_t)jvm_u16(jvm, start, BLOB_FRAME_COMPLETE);
    blob->end = start + size;
    blob->code = read_place(blob, jvm, BLOB_CODE_BEGIN, BLOB_CODE_OFFSET);
    blob->frame_size = words < LARGEST_FRAME / sizeof start ? words * (uint32_t)sizeof start : 0;
    blob->frame_built = prologue < 0 ? 0 : blob->code + (uint64_t)prologue;
    if (size > LARGEST_BLOB || blob->code < start || address < blob->code || address >= blob->end)
        return false;
    g_autofree char *name =
        memory_string(jvm->sample->memory, jvm_u64(jvm, start, BLOB_NAME), LONGEST_BLOB_NAME);
    if (!name)
        return false;
    blob->kind = kind_of(name, blob->frame_size);
    if (!read_identity(blob, jvm, &blob->identity) ||
        !blob->identity.block_header[jvm->layout.at[BLOCK_USED]])
        return false;
    blob->seen_at = jvm_read_time(jvm);
    return blob->kind != BLOB_COMPILED || read_nmethod(blob, jvm);
}

struct blob *blobs_find(struct blobs *blobs, struct jvm *jvm, uint64_t address)
{
    struct blob found = {.start = address, .end = address + 1};
    struct blob *known = g_tree_lookup(blobs->known, &found);
    if (known && blob_is_current(known, jvm))
        return address >= known->code ? known : NULL;
    found.start = jvm_is_full(jvm) ? 0 : find_start(blobs, jvm, address);
    if (!found.start || !read_blob(&found, jvm, address))
        return NULL;
    while ((known = g_tree_lookup(blobs->known, &found))) {
        found.doubtful_before = MAX(found.doubtful_before, jvm_doubt_after(jvm, known->seen_at));
        known->is_gone = true;
        g_tree_remove(blobs->known, known);
    }
    if (found.kind == BLOB_COMPILED && found.identity.compile_id > jvm->newest_compile_id) {
        jvm->newest_compile_id = found.identity.compile_id;
        jvm->newest_met_at = jvm_read_time(jvm);
    }
    struct blob *blob = jvm_allocate(jvm, sizeof *blob);
    *blob = found;
    g_tree_insert(blobs->known, blob, blob);
    return blob;
}

const struct pc_desc *blob_desc_from(const struct blob *blob, uint64_t address)
{
    size_t before =
        PARTITION_POINT(i, blob->desc_count, blob->code + blob->descs[i].offset < address);
    return before < blob->desc_count ? &blob->descs[before] : NULL;
}
