#include "engine/runtimes/hotspot/pcs.h"

enum { MOST_SCOPES = 128 };

void pcs_init(struct pcs *pcs, const struct cpu *cpu)
{
    *pcs = (struct pcs){.jvm.kept = g_ptr_array_new_with_free_func(g_free),
                        .cpu = cpu,
                        .by_address = g_hash_table_new(NULL, NULL)};
    blobs_init(&pcs->blobs);
    methods_init(&pcs->methods);
}

void pcs_destroy(struct pcs *pcs)
{
    g_hash_table_unref(pcs->by_address);
    methods_destroy(&pcs->methods);
    blobs_destroy(&pcs->blobs);
    g_ptr_array_unref(pcs->jvm.kept);
}

void pcs_trim(struct pcs *pcs)
{
    if (pcs->jvm.kept_size <= JVM_CACHE_SIZE)
        return;
    g_hash_table_remove_all(pcs->by_address);
    g_tree_remove_all(pcs->blobs.known);
    methods_destroy(&pcs->methods);
    methods_init(&pcs->methods);
    g_ptr_array_set_size(pcs->jvm.kept, 0);
    pcs->jvm.kept_size = 0;
}

static void describe_return(const struct pcs *pcs, struct pc_info *info,
                            const struct code_window *code)
{
    const struct blob *blob = info->blob;
    const struct pc_desc *desc = blob_desc_from(blob, info->pc);
    info->has_own_scope = desc && blob->code + desc->offset == info->pc;
    info->can_be_returned_to =
        info->has_own_scope || pcs->cpu->follows_call(code) || blob->kind == BLOB_CONTINUATION ||
        info->pc == blob->deopt_handlers[0] || info->pc == blob->deopt_handlers[1] ||
        blobs_is_interpreter(&pcs->blobs, info->pc);
}

static void describe_interruption(const struct pcs *pcs, struct pc_info *info,
                                  struct code_window *code)
{
    enum { OVERLAP = 4 }; /* the frame is started by several instructions */
    const struct blob *blob = info->blob;
    uint64_t pc = info->pc, entry = blob->kind == BLOB_COMPILED ? blob->entry : blob->code;
    if (blobs_is_interpreter(&pcs->blobs, pc)) {
        uint8_t ahead[LONGEST_INTERPRETER_ENTRY];
        info->stage = pcs->cpu->has_left_interpreted_frame(code) ? STAGE_NONE : STAGE_BUILT;
        info->may_precede_frame =
            memory_read(pcs->jvm.sample->memory, pc - OVERLAP, ahead, sizeof ahead) &&
            pcs->cpu->starts_interpreted_frame(ahead, sizeof ahead);
    } else if (pc <= entry || (blob->kind == BLOB_COMPILED && pc >= blob->stubs)) {
        info->stage = STAGE_NONE;
    } else {
        code->prologue = pc < blob->frame_built ? pc - entry : 0;
        info->stage = pcs->cpu->stage_at(code);
    }
}

struct pc_info *pcs_find(struct pcs *pcs, uint64_t pc, bool was_interrupted)
{
    struct jvm *jvm = &pcs->jvm;
    if (!blobs_span(&pcs->blobs, pc))
        return NULL;
    void *key = GSIZE_TO_POINTER(pc << 1 | was_interrupted);
    struct pc_info *info = g_hash_table_lookup(pcs->by_address, key);
    if (info && blob_is_current(info->blob, jvm))
        return info;
    struct blob *blob = jvm_is_full(jvm) ? NULL : blobs_find(&pcs->blobs, jvm, pc);
    if (!blob)
        return NULL;
    struct code_window code = {0};
    size_t size = CODE_REACH + MIN(CODE_REACH, blob->end - pc);
    bool has_code = blob_read_code(blob, jvm, pc - CODE_REACH, code.bytes, size);
    info = jvm_allocate(jvm, sizeof *info);
    *info = (struct pc_info){.pc = pc,
                             .blob = blob,
                             .was_interrupted = was_interrupted,
                             .doubtful_before = blob->doubtful_before};
    if (was_interrupted)
        describe_interruption(pcs, info, &code);
    else
        describe_return(pcs, info, &code);
    if (has_code)
        g_hash_table_insert(pcs->by_address, key, info);
    return info;
}

/*
 * Only calls and polls for a safepoint are sure to have a scope. Other code is taken to belong to
 * the next that has one, except while the frame is built or taken down.
 */
static uint32_t scope_of(const struct pc_info *info)
{
    const struct blob *blob = info->blob;
    if (info->stage != STAGE_BUILT || info->pc < blob->frame_built)
        return 0;
    const struct pc_desc *desc = blob_desc_from(blob, info->pc + info->was_interrupted);
    return desc ? desc->scope : 0;
}

static const struct method *method_of(struct pcs *pcs, struct pc_info *info, uint64_t address)
{
    uint32_t compile_id = info->blob->identity.compile_id;
    const struct method *method =
        methods_find_compiled(&pcs->methods, &pcs->jvm, address, compile_id);
    /* Code that was compiled before the last batch of samples is older than this one. */
    if (method && compile_id > pcs->jvm.settled_compile_id)
        info->doubtful_before = MAX(info->doubtful_before, method->doubtful_before);
    return method;
}

/* A scope is its caller's scope, its method's place in the metadata, and its bytecode, plus one. */
static size_t read_scopes(struct pcs *pcs, struct pc_info *info, uint32_t scope,
                          struct java_frame *frames)
{
    struct jvm *jvm = &pcs->jvm;
    const struct blob *blob = info->blob;
    uint64_t address = 0;
    size_t count = 0;
    while (scope && count < MOST_SCOPES) {
        if (scope >= blob->scopes_size)
            return 0;
        struct cursor cursor = cursor_over(blob->scopes + scope, blob->scopes_size - scope);
        scope = jvm_take_number(jvm, &cursor);
        uint64_t index = jvm_take_number(jvm, &cursor);
        int64_t bytecode = (int64_t)jvm_take_number(jvm, &cursor) - 1;
        if (index - 1 >= blob->metadata_count)
            return 0;
        address = blob->metadata[index - 1];
        const struct method *method = method_of(pcs, info, address);
        if (!method || bytecode > (int64_t)method->code_size)
            return 0;
        frames[count++] = (struct java_frame){method->function, method_line(method, bytecode)};
    }
    return !scope && address == blob->method ? count : 0;
}

void pcs_name(struct pcs *pcs, struct pc_info *info)
{
    struct jvm *jvm = &pcs->jvm;
    const struct blob *blob = info->blob;
    if (info->frame_count || jvm_is_full(jvm))
        return;
    struct java_frame frames[MOST_SCOPES];
    uint32_t scope = scope_of(info);
    size_t count = scope ? read_scopes(pcs, info, scope, frames) : 0;
    const struct method *method = scope ? NULL : method_of(pcs, info, blob->method);
    if (method) {
        bool is_entering = info->pc < blob->frame_built;
        frames[count++] =
            (struct java_frame){method->function, is_entering ? method_line(method, 0) : 0};
    }
    if (!count)
        return;
    info->frames =
        memcpy(jvm_allocate(jvm, count * sizeof *frames), frames, count * sizeof *frames);
    info->frame_count = count;
}
