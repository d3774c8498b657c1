#include "engine/runtimes/hotspot/callers.h"

enum {
    WORD = 8,
    RECORD = 2 * WORD, /* a saved frame pointer and a return address */
    /* Of an interpreted frame, from its frame pointer. */
    CALLER_SP_SLOT = -1 * WORD,
    METHOD_SLOT = -3 * WORD,
    LARGEST_LOCALS = 65536 * WORD,
    SEARCHED_WORDS = 96,
    LARGEST_STUB_FRAME = 4096,
};

/* The search for one frame's caller. */
struct search {
    struct pcs *pcs;
    const struct unwind_input *stack;
    const struct machine *machine;
    const struct frame_state *frame;
    bool has_registers; /* it is the innermost frame, so the sample's registers are its own */
    bool has_left_copy; /* something was not there to check */
    struct rule *rule;
};

/* How much is asked of a return address. Dead frames leave many on the stack. */
enum proof { PROOF_ADDRESS, PROOF_FRAME };

static bool read_stack(struct search *search, uint64_t address, uint64_t *word)
{
    bool is_there = unwind_input_read(search->stack, address, word);
    search->has_left_copy |= !is_there && address - search->frame->sp < LARGEST_LOCALS;
    return is_there;
}

/* 0 when it is not known. */
static uint64_t register_of(const struct search *search, unsigned number)
{
    const struct machine *machine = search->machine;
    if (number == machine->sp || number == machine->fp)
        return number == machine->sp ? search->frame->sp : search->frame->fp;
    if (number == machine->spare)
        return search->frame->spare;
    bool is_known =
        search->has_registers && number < MAX_REGISTERS && search->stack->known >> number & 1;
    return is_known ? search->stack->registers[number] : 0;
}

/* 0 when it is not known. */
static uint64_t evaluate(struct search *search, struct formula formula)
{
    uint64_t base = register_of(search, formula.base), value = base + (uint64_t)formula.offset;
    return base && (!formula.loads || read_stack(search, value, &value)) ? value : 0;
}

static struct formula above_sp(const struct search *search, uint64_t offset)
{
    return formula_sum(search->machine->sp, offset);
}

static struct rule rule_of(struct formula sp, struct formula pc, struct formula fp)
{
    return (struct rule){sp, pc, fp, .spare.base = BASE_UNKNOWN, .kind = RULE_CALL};
}

/* For a frame that ends with a record, `size` bytes above the stack pointer. */
static struct rule rule_for_size(const struct search *search, uint64_t size)
{
    return rule_of(above_sp(search, size), formula_load(above_sp(search, size - WORD)),
                   formula_load(above_sp(search, size - RECORD)));
}

/* For a frame that has not saved the frame pointer, and so has not changed it. */
static struct rule rule_unsaved(const struct search *search, struct formula sp, struct formula pc)
{
    return rule_of(sp, pc, formula_sum(search->machine->fp, 0));
}

static const struct pc_info *return_info(const struct search *search, uint64_t pc)
{
    const struct pc_info *info = pcs_find(search->pcs, pc & search->machine->address_mask, false);
    return info && info->can_be_returned_to ? info : NULL;
}

/* What lies beyond the copy is given the benefit of the doubt. */
static bool has_return_address(struct search *search, uint64_t slot)
{
    uint64_t pc;
    return !read_stack(search, slot, &pc) || return_info(search, pc);
}

static bool is_interpreted_frame(struct search *search, uint64_t sp, uint64_t fp)
{
    uint64_t caller_sp, overlap = search->pcs->cpu->largest_overlap;
    if (fp % WORD || fp <= sp || fp - sp > LARGEST_LOCALS)
        return false;
    return !read_stack(search, fp + (uint64_t)CALLER_SP_SLOT, &caller_sp) ||
           (caller_sp + overlap - fp < LARGEST_LOCALS + overlap &&
            has_return_address(search, fp + WORD));
}

/* Whether the stack has the frame that a return to the address would find. */
static bool has_frame(struct search *search, const struct pc_info *info, uint64_t sp, uint64_t fp)
{
    const struct blobs *blobs = &search->pcs->blobs;
    if (blobs_is_interpreter(blobs, info->pc))
        return is_interpreted_frame(search, sp, fp);
    if (info->blob->frame_size)
        return has_return_address(search, sp + info->blob->frame_size - WORD);
    return info->blob->kind == BLOB_CONTINUATION ||
           (fp >= sp && fp - sp < LARGEST_STUB_FRAME &&
            (info->pc == blobs->call_stub_return || has_return_address(search, fp + WORD)));
}

/* Takes the rule if it leads to a caller. */
static bool try_rule(struct search *search, struct rule rule, enum proof proof)
{
    uint64_t sp = evaluate(search, rule.cfa);
    if (sp % WORD || sp - search->frame->sp > LARGEST_LOCALS)
        return false;
    const struct pc_info *info = return_info(search, evaluate(search, rule.pc));
    if (!info || (proof == PROOF_FRAME && !has_frame(search, info, sp, evaluate(search, rule.fp))))
        return false;
    *search->rule = rule;
    return true;
}

static struct rule rule_at_stage(const struct search *search, enum frame_stage stage, uint64_t size)
{
    struct rule rule = rule_at_entry(search->machine);
    if (stage == STAGE_ALLOCATED) {
        rule.cfa = above_sp(search, size);
        if (!search->machine->has_link_register)
            rule.pc = formula_load(above_sp(search, size - WORD));
    }
    if (stage == STAGE_BUILT || stage == STAGE_PUSHED)
        return rule_for_size(search, stage == STAGE_BUILT ? size : RECORD);
    return rule;
}

/* Looks for the end of a frame that has at least `least` bytes. */
static bool try_larger_frames(struct search *search, uint64_t least, bool has_saved_pointer)
{
    for (uint64_t size = least; size < least + SEARCHED_WORDS * WORD; size += WORD) {
        struct rule rule = rule_for_size(search, size);
        if (!has_saved_pointer && search->frame->sp + size - RECORD != search->frame->fp)
            rule = rule_unsaved(search, rule.cfa, rule.pc);
        if (try_rule(search, rule, PROOF_FRAME))
            return true;
    }
    return false;
}

/* For code between two frames. It holds the return address and the caller's sp where it can. */
static bool try_moved_frames(struct search *search)
{
    const struct cpu *cpu = search->pcs->cpu;
    struct rule entry = rule_at_entry(search->machine);
    const struct formula pcs[] = {entry.pc, formula_sum(cpu->return_registers[0], 0),
                                  formula_sum(cpu->return_registers[1], 0),
                                  formula_load(above_sp(search, WORD))};
    for (size_t i = 0; i < G_N_ELEMENTS(pcs); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(cpu->caller_sp_registers); j++) {
            struct formula sp = formula_sum(cpu->caller_sp_registers[j], 0);
            if (try_rule(search, rule_unsaved(search, sp, pcs[i]), PROOF_FRAME))
                return true;
        }
        if (try_rule(search, rule_unsaved(search, entry.cfa, pcs[i]), PROOF_FRAME) ||
            try_rule(search, rule_unsaved(search, above_sp(search, 0), pcs[i]), PROOF_FRAME))
            return true;
    }
    return false;
}

static bool unwind_sized(struct search *search, const struct pc_info *info)
{
    uint64_t size = info->blob->frame_size;
    struct rule expected = rule_at_stage(search, info->stage, size);
    if (try_rule(search, expected, info->has_own_scope ? PROOF_ADDRESS : PROOF_FRAME))
        return true;
    if (search->has_left_copy)
        return false;
    for (enum frame_stage stage = STAGE_BUILT; info->was_interrupted && stage <= STAGE_PUSHED;
         stage++)
        if (try_rule(search, rule_at_stage(search, stage, size), PROOF_FRAME))
            return true;
    /* The caller may have pushed words before it called, or this code may have. */
    return try_rule(search, expected, PROOF_ADDRESS) ||
           try_larger_frames(search, size + WORD, true);
}

static bool is_native_code(const struct search *search, uint64_t return_address)
{
    return !blobs_span(&search->pcs->blobs, return_address) &&
           search->stack->rule_at(search->stack->context, return_address - 1);
}

static bool unwind_stub(struct search *search, const struct pc_info *info)
{
    const struct blob *blob = info->blob;
    struct rule by_pointer = rule_by_frame_pointer(search->machine);
    struct rule entry = rule_at_entry(search->machine);
    bool has_near_pointer = search->frame->fp - search->frame->sp < LARGEST_STUB_FRAME;
    if (!info->was_interrupted) {
        /* Native code calls the call stub, and the stubs of the foreign function interface. */
        if (info->pc == search->pcs->blobs.call_stub_return) {
            *search->rule = by_pointer;
            return true;
        }
        if (blob->frame_size && unwind_sized(search, info))
            return true;
        /* The barrier at a method's entry pushes a word before its frame pointer. */
        return has_near_pointer && blob->kind != BLOB_CONTINUATION &&
               (try_rule(search, by_pointer, PROOF_ADDRESS) ||
                try_larger_frames(search, search->frame->fp - search->frame->sp + RECORD, true));
    }
    if (blob->kind == BLOB_LEAF) {
        *search->rule = entry;
        return is_native_code(search, evaluate(search, entry.pc));
    }
    if (blob->kind == BLOB_ADAPTER)
        return try_rule(search, entry, PROOF_FRAME) || try_moved_frames(search) ||
               try_larger_frames(search, WORD, false);
    if (blob->frame_size && info->stage == STAGE_BUILT && info->pc >= blob->frame_built &&
        try_rule(search, rule_for_size(search, blob->frame_size), PROOF_FRAME))
        return true;
    return try_rule(search, entry, PROOF_FRAME) || try_larger_frames(search, WORD, false) ||
           (has_near_pointer && try_rule(search, by_pointer, PROOF_FRAME));
}

/* The method of an interpreted frame, if it is the one that was there for the sample. */
static const struct method *interpreted_method(const struct search *search, uint64_t address)
{
    struct pcs *pcs = search->pcs;
    const struct method *method = methods_find(&pcs->methods, &pcs->jvm, address);
    return method && pcs->jvm.sample->time >= method->doubtful_before ? method : NULL;
}

static struct java_frame entry_of(const struct method *method)
{
    return method ? (struct java_frame){method->function, method_line(method, 0)}
                  : (struct java_frame){0};
}

/* The method whose frame the interpreter is about to start, or NULL. */
static const struct method *entered_method(const struct search *search, const struct pc_info *info)
{
    struct pcs *pcs = search->pcs;
    uint64_t address = register_of(search, pcs->cpu->method_register);
    if (!info->may_precede_frame || address % WORD)
        return NULL;
    uint64_t entry = jvm_u64(&pcs->jvm, address, METHOD_INTERPRETER_ENTRY);
    uint64_t size = info->pc - entry;
    uint8_t code[LONGEST_INTERPRETER_ENTRY];
    if (size > sizeof code || (size && !memory_read(pcs->jvm.sample->memory, entry, code, size)) ||
        pcs->cpu->starts_interpreted_frame(code, size))
        return NULL;
    return interpreted_method(search, address);
}

/* The pointer into the bytecode must agree with the method. A native method has neither. */
static struct java_frame name_interpreted(struct search *search, uint64_t fp)
{
    const struct cpu *cpu = search->pcs->cpu;
    uint64_t address, saved;
    if (!read_stack(search, fp + (uint64_t)METHOD_SLOT, &address) ||
        !read_stack(search, fp + (uint64_t)(cpu->bytecode_slot * WORD), &saved))
        return (struct java_frame){0};
    const struct method *method = interpreted_method(search, address);
    if (!method || !method->code_size)
        return entry_of(method);
    uint64_t bytecode = register_of(search, cpu->bytecode_register) - method->code;
    if (bytecode >= method->code_size)
        bytecode = saved - method->code;
    if (bytecode >= method->code_size)
        return (struct java_frame){0};
    return (struct java_frame){method->function, method_line(method, (int64_t)bytecode)};
}

/* Native code that has no use for the frame pointer leaves it in its register. */
static uint64_t find_interpreted_frame(struct search *search)
{
    uint64_t sp = search->frame->sp, least = (uint64_t)search->pcs->cpu->fixed_slots;
    for (uint64_t fp = sp + least * WORD; fp < sp + SEARCHED_WORDS * WORD; fp += WORD)
        if (is_interpreted_frame(search, sp, fp) && name_interpreted(search, fp).function)
            return fp;
    return 0;
}

/* Such a caller is found by its frame pointer, and has no need of its own stack pointer. */
static bool returns_to_interpreter(struct search *search, struct rule rule)
{
    uint64_t pc = evaluate(search, rule.pc) & search->machine->address_mask;
    return blobs_is_interpreter(&search->pcs->blobs, pc);
}

static bool unwind_interpreted(struct search *search, const struct pc_info *info,
                               struct activation *activation)
{
    const struct cpu *cpu = search->pcs->cpu;
    const struct frame_state *frame = search->frame;
    if (info->stage == STAGE_NONE && try_moved_frames(search))
        return true;
    activation->is_interpreted = true;
    const struct method *entered = entered_method(search, info);
    if (entered) {
        activation->interpreted = entry_of(entered);
        return try_moved_frames(search);
    }
    uint64_t fp = frame->fp || info->was_interrupted ? frame->fp : find_interpreted_frame(search);
    uint64_t depth = fp - frame->sp;
    if (fp % WORD || depth > LARGEST_LOCALS)
        return info->was_interrupted && try_moved_frames(search);
    if (depth >= (uint64_t)cpu->fixed_slots * WORD) {
        activation->interpreted = name_interpreted(search, fp);
    } else if (info->was_interrupted) {
        uint64_t address = register_of(search, cpu->method_register);
        if (depth >= -METHOD_SLOT)
            read_stack(search, fp + (uint64_t)METHOD_SLOT, &address);
        activation->interpreted = entry_of(interpreted_method(search, address));
    }
    /* The callee's locals extend the caller's frame, so its own stack pointer is kept apart. */
    struct rule rule = rule_for_size(search, depth + RECORD);
    if (!cpu->largest_overlap || !returns_to_interpreter(search, rule))
        rule.cfa = formula_load(above_sp(search, depth + (uint64_t)CALLER_SP_SLOT));
    if (!info->was_interrupted)
        return try_rule(search, rule, PROOF_ADDRESS);
    struct rule unsaved = rule;
    for (size_t i = 0; i < G_N_ELEMENTS(cpu->caller_sp_registers); i++) {
        unsaved.cfa = formula_sum(cpu->caller_sp_registers[i], 0);
        if (try_rule(search, rule, PROOF_FRAME) || try_rule(search, unsaved, PROOF_FRAME))
            return true;
    }
    return try_rule(search, rule, PROOF_ADDRESS);
}

static bool unwind_compiled(struct search *search, struct pc_info *info,
                            struct activation *activation)
{
    struct blob *blob = info->blob;
    uint64_t pc;
    if (!info->was_interrupted &&
        (info->pc == blob->deopt_handlers[0] || info->pc == blob->deopt_handlers[1])) {
        info = read_stack(search, search->frame->sp + blob->original_pc_slot, &pc)
                   ? pcs_find(search->pcs, pc, false)
                   : NULL;
        if (!info || info->blob != blob) {
            activation->is_doubtful = true;
            return try_rule(search, rule_for_size(search, blob->frame_size), PROOF_FRAME);
        }
    }
    /* The stubs at its end are on the way from one of its calls to the callee. */
    if (!info->was_interrupted || info->pc < blob->stubs)
        activation->compiled = info;
    bool has_caller = unwind_sized(search, info);
    activation->is_doubtful = !info->has_own_scope && !has_caller && !search->has_left_copy;
    return has_caller;
}

static struct search start_search(struct pcs *pcs, const struct frame_state *frame,
                                  struct rule *rule)
{
    const struct unwind_input *stack = pcs->jvm.sample->stack;
    return (struct search){.pcs = pcs,
                           .stack = stack,
                           .machine = stack->machine,
                           .frame = frame,
                           .has_registers = frame->was_interrupted &&
                                            frame->sp == stack->registers[stack->machine->sp],
                           .rule = rule};
}

struct activation callers_unwind(struct pcs *pcs, const struct frame_state *frame,
                                 struct rule *rule)
{
    struct search search = start_search(pcs, frame, rule);
    struct pc_info *info = pcs_find(pcs, frame->pc, frame->was_interrupted);
    struct activation activation = {0};
    bool has_caller = false;
    if (!info || !(info->was_interrupted || info->can_be_returned_to))
        activation.is_doubtful = true;
    else if (blobs_is_interpreter(&pcs->blobs, info->pc))
        has_caller = unwind_interpreted(&search, info, &activation);
    else if (info->blob->kind == BLOB_COMPILED)
        has_caller = unwind_compiled(&search, info, &activation);
    else
        has_caller = unwind_stub(&search, info);
    if (!has_caller)
        *rule = pcs->jvm.layout.keeps_frame_pointers ? rule_by_frame_pointer(search.machine)
                                                     : rule_dead_end();
    return activation;
}

void callers_recover_pointer(struct pcs *pcs, const struct frame_state *frame, struct rule *rule)
{
    enum { SEARCHED_CODE = 4096, MOST_SAVED = 8 };
    struct search search = start_search(pcs, frame, rule);
    g_autofree uint8_t *code =
        memory_copy(pcs->jvm.sample->memory, frame->pc - SEARCHED_CODE, SEARCHED_CODE);
    int64_t locals = code ? pcs->cpu->size_of_locals(code, SEARCHED_CODE) : -1;
    /* Only saved registers lie between the locals and the record, and none is a return address. */
    for (uint64_t i = 0; locals >= 0 && i < MOST_SAVED; i++) {
        struct rule found = rule_for_size(&search, (uint64_t)locals + i * WORD + RECORD);
        uint64_t pc = evaluate(&search, found.pc), fp = evaluate(&search, found.fp);
        bool is_native_caller =
            fp - evaluate(&search, found.cfa) < LARGEST_LOCALS && is_native_code(&search, pc);
        if (is_native_caller)
            *rule = found;
        if (is_native_caller || try_rule(&search, found, PROOF_FRAME))
            return;
    }
}
