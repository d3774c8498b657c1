#include "engine/runtimes/hotspot/pcs.h"

enum { MOST_SCOPES = 128, LONGEST_LOOP = 2048 };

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

/* A loop polls just before it jumps back. What lies between is the loop's, and not what follows. */
static bool is_in_tail_of_loop(struct pcs *pcs, const struct pc_info *info,
                               const struct pc_desc *poll)
{
    enum { LONGEST_TAIL = 32 };
    struct blob *blob = info->blob;
    uint64_t at = blob->code + poll->offset, end = MIN(at + LONGEST_TAIL, blob->end);
    struct code_window call = {0};
    if (!info->was_interrupted || at > info->pc || end <= info->pc ||
        !blob_read_code(blob, &pcs->jvm, at - CODE_REACH, call.bytes, CODE_REACH) ||
        pcs->cpu->follows_call(&call))
        return false;
    uint8_t code[LONGEST_LOOP + LONGEST_TAIL];
    uint64_t start = at - MIN(poll->offset, LONGEST_LOOP);
    return blob_read_code(blob, &pcs->jvm, start, code, end - start) &&
           pcs->cpu->has_loop_around(code, end - start, info->pc - start);
}

/*
 * Only calls and polls for a safepoint are sure to have a scope. Other code is taken to belong to
 * the next that has one, except while the frame is built or taken down.
 */
static const struct pc_desc *desc_of(struct pcs *pcs, const struct pc_info *info)
{
    const struct blob *blob = info->blob;
    if (info->stage != STAGE_BUILT || info->pc < blob->frame_built)
        return NULL;
    const struct pc_desc *next = blob_desc_from(blob, info->pc + info->was_interrupted);
    size_t earlier = next ? (size_t)(next - blob->descs) : blob->desc_count;
    return earlier && is_in_tail_of_loop(pcs, info, &blob->descs[earlier - 1])
               ? &blob->descs[earlier - 1]
               : next;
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

/* Whether the address is in a loop that has no safepoint, so that `next` is some later call. */
static bool is_in_bare_loop(struct pcs *pcs, const struct pc_info *info, const struct pc_desc *next)
{
    struct blob *blob = info->blob;
    uint64_t start = blob->code + (next > blob->descs ? next[-1].offset : 0),
             end = blob->code + next->offset;
    struct code_window call = {0};
    if (!info->was_interrupted || start > info->pc || end <= info->pc ||
        !blob_read_code(blob, &pcs->jvm, end - CODE_REACH, call.bytes, CODE_REACH) ||
        !pcs->cpu->follows_call(&call))
        return false;
    uint8_t code[2 * LONGEST_LOOP];
    size_t before = MIN(info->pc - start, LONGEST_LOOP),
           size = before + MIN(end - info->pc, LONGEST_LOOP);
    return blob_read_code(blob, &pcs->jvm, info->pc - before, code, size) &&
           pcs->cpu->has_loop_around(code, size, before);
}

/* Leaves of the frames of `next` those that the scope before it has too. Returns how many. */
static size_t keep_common_frames(struct pcs *pcs, struct pc_info *info, const struct pc_desc *next,
                                 struct java_frame *frames, size_t count)
{
    struct java_frame earlier[MOST_SCOPES];
    size_t left = next > info->blob->descs ? read_scopes(pcs, info, next[-1].scope, earlier) : 0;
    size_t first = count - 1;
    while (first && left > 1 && earlier[left - 1].line == frames[first].line &&
           earlier[left - 2].function == frames[first - 1].function) {
        first--;
        left--;
    }
    if (!left || earlier[left - 1].line != frames[first].line)
        frames[first].line = 0;
    memmove(frames, frames + first, (count - first) * sizeof *frames);
    return count - first;
}

void pcs_name(struct pcs *pcs, struct pc_info *info)
{
    struct jvm *jvm = &pcs->jvm;
    const struct blob *blob = info->blob;
    if (info->frame_count || jvm_is_full(jvm))
        return;
    struct java_frame frames[MOST_SCOPES];
    const struct pc_desc *desc = desc_of(pcs, info);
    size_t count = desc ? read_scopes(pcs, info, desc->scope, frames) : 0;
    if (count && is_in_bare_loop(pcs, info, desc))
        count = keep_common_frames(pcs, info, desc, frames, count);
    const struct method *method = desc ? NULL : method_of(pcs, info, blob->method);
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
