#include "symbols/unwind.h"

#include <string.h>

struct walk {
    const struct unwind_input *input;
    uint64_t values[BASE_UNKNOWN + 1];
    uint64_t known;
    uint64_t bottom;      /* the address of the copy */
    bool was_interrupted; /* so the pc is no return address */
    bool came_by_pointer;
    uint64_t callee_frame; /* the frame pointer of the frame that was added last */
    bool starts_frameless; /* the return address is on top of the stack */
    uint64_t trampoline;   /* of return probes, once it has been met */
};

enum { NO_LINK = 0, BOTTOM_WORDS = 64 };

#define BIT(number) (UINT64_C(1) << (number))

static inline bool read_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
    const struct unwind_input *input = walk->input;
    uint64_t offset = address - walk->bottom;
    if (offset >= input->stack_size || input->stack_size - offset < input->machine->word)
        return false;
    uint32_t narrow;
    if (input->machine->word == sizeof *word)
        memcpy(word, input->stack + offset, sizeof *word);
    else
        *word = *(uint32_t *)memcpy(&narrow, input->stack + offset, sizeof narrow);
    return true;
}

bool unwind_input_read(const struct unwind_input *input, uint64_t address, uint64_t *word)
{
    struct walk walk;
    walk.input = input;
    walk.bottom = input->registers[input->machine->sp];
    return read_word(&walk, address, word);
}

static inline uint64_t known_value(const struct walk *walk, unsigned number)
{
    return walk->known & BIT(number) ? walk->values[number] : 0;
}

static inline bool compute(const struct walk *walk, const struct formula *formula, uint64_t *value)
{
    *value = walk->values[formula->base] + (uint64_t)formula->offset;
    if (!(walk->known & BIT(formula->base)) || (formula->loads && !read_word(walk, *value, value)))
        return false;
    *value += (uint64_t)formula->addend;
    return true;
}

/* Returns the register's bit if it is known in the caller. */
static inline uint64_t restore(const struct walk *walk, const struct formula *formula,
                               unsigned number, uint64_t *value)
{
    /*
     * A function that realigns its stack keeps saying "saved where it points" after restoring it.
     */
    bool is_stale = formula->base == number && formula->loads &&
                    walk->values[number] - walk->bottom >= walk->values[BASE_CFA] - walk->bottom;
    if (!is_stale && compute(walk, formula, value))
        return BIT(number);
    /* In an epilogue the register has been popped already, and its slot lies below the copy. */
    bool is_current =
        is_stale || (formula->loads && walk->known & BIT(formula->base) && *value < walk->bottom);
    *value = walk->values[number];
    return is_current ? walk->known & BIT(number) : 0;
}

/* Changes nothing that matters unless it succeeds. */
static inline __attribute__((always_inline)) bool step(struct walk *walk, const struct rule *rule)
{
    const struct machine *machine = walk->input->machine;
    uint64_t cfa, pc, fp, spare;
    if (!compute(walk, &rule->cfa, &cfa))
        return false;
    walk->values[BASE_CFA] = cfa;
    walk->known |= BIT(BASE_CFA);
    /* Stacks grow down. Only a leaf can have no frame, and few frames can change stacks. */
    bool advances = cfa + walk->was_interrupted > walk->values[machine->sp] ||
                    rule->kind == RULE_SIGNAL || rule->kind == RULE_SWITCH;
    if (!advances || !compute(walk, &rule->pc, &pc))
        return false;
    walk->known = restore(walk, &rule->fp, machine->fp, &fp) |
                  restore(walk, &rule->spare, machine->spare, &spare) | BIT(machine->sp) |
                  BIT(BASE_ZERO);
    walk->values[machine->pc] = pc & machine->address_mask;
    walk->values[machine->sp] = cfa;
    walk->values[machine->fp] = fp;
    walk->values[machine->spare] = spare;
    return true;
}

/* Whether the frames in the copy have the return addresses that the chain gives from `link` on. */
static bool chain_agrees(const struct walk *walk, size_t link)
{
    const struct unwind_input *input = walk->input;
    uint64_t fp = input->registers[input->machine->fp], pc;
    for (; link < input->chain_length && read_word(walk, fp + input->machine->word, &pc); link++)
        if ((pc != input->chain[link] && pc != walk->trampoline) || !read_word(walk, fp, &fp))
            return false;
    return true;
}

/* At a uprobe on a function's entry, the kernel adds the caller that the pointers would skip. */
static bool chain_has_extra_link(const struct walk *walk)
{
    return walk->starts_frameless && !chain_agrees(walk, 1) && chain_agrees(walk, 2);
}

/* Where the kernel's chain has the return address of the frame that `frame` points to, or NO_LINK.
 */
static size_t find_link(const struct walk *walk, uint64_t frame)
{
    const struct unwind_input *input = walk->input;
    if (!(input->known & BIT(input->machine->fp)))
        return NO_LINK;
    size_t link = 1 + (size_t)chain_has_extra_link(walk);
    for (uint64_t fp = input->registers[input->machine->fp]; fp != frame; link++)
        if (link >= input->chain_length || !read_word(walk, fp, &fp))
            return NO_LINK;
    return link < input->chain_length ? link : NO_LINK;
}

static size_t find_current_link(const struct walk *walk)
{
    unsigned fp = walk->input->machine->fp;
    return walk->known & BIT(fp) ? find_link(walk, walk->values[fp]) : NO_LINK;
}

static inline void append(struct trace *trace, uint64_t address, uint64_t stack_pointer)
{
    if (trace->stack_pointers)
        trace->stack_pointers[trace->count] = stack_pointer;
    trace->addresses[trace->count++] = address;
}

/* The kernel's chain reaches beyond the copy. */
static void continue_on_chain(const struct walk *walk, size_t link, struct trace *trace)
{
    const struct unwind_input *input = walk->input;
    for (; link && link < input->chain_length && trace->count < trace->capacity; link++)
        append(trace, input->chain[link] - 1, 0);
}

/* Where the copy ends, or the caller is on another stack. */
static void leave_copy(const struct walk *walk, const struct rule *rule, struct trace *trace)
{
    size_t link = find_current_link(walk);
    if (rule_keeps_frame_pointer(walk->input->machine, rule)) {
        continue_on_chain(walk, link, trace);
    } else if (link && rule->flags & RULE_CALLER_HAS_POINTER && trace->count > 1 &&
               trace->count < trace->capacity) {
        append(trace, UNKNOWN_CALLER, 0);
        trace->checked = trace->count;
        continue_on_chain(walk, link, trace);
    }
}

/*
 * A pending return probe has put its trampoline in the place of a return address. From Linux 6.11
 * the kernel's chain has the true one.
 */
static bool undo_return_probe(struct walk *walk, const struct trace *trace)
{
    const struct unwind_input *input = walk->input;
    uint64_t *pc = &walk->values[input->machine->pc];
    walk->trampoline = *pc;
    size_t link = NO_LINK;
    const struct rule *callee = input->rule_at(input->context, trace->addresses[trace->count - 1]);
    if (callee && rule_keeps_frame_pointer(input->machine, callee))
        link = find_link(walk, walk->callee_frame);
    else if (trace->count == 1 && input->chain_length > 1 && chain_has_extra_link(walk))
        link = 1;
    if (!link || input->chain[link] == *pc)
        return false;
    *pc = input->chain[link];
    return true;
}

/*
 * Adds the foreign code that called back, which only the chain has, as far as that can be trusted.
 * Returns false if the walk is over, because the foreign code is all that there is.
 */
static bool add_foreign_callers(const struct walk *walk, const struct rule *rule,
                                struct trace *trace)
{
    const struct unwind_input *input = walk->input;
    struct walk ahead = *walk;
    if (!step(&ahead, rule))
        return true;
    const struct rule *next = input->rule_at(input->context, ahead.values[input->machine->pc] - 1);
    bool has_own_callers = next && next->flags & RULE_STANDS_IN;
    if (!has_own_callers && !(next && next->kind == RULE_OUTERMOST))
        return true;
    bool may_skip = false;
    for (size_t link = find_current_link(walk);
         link && link < input->chain_length && trace->count < trace->capacity; link++) {
        const struct rule *foreign = input->rule_at(input->context, input->chain[link] - 1);
        if (!foreign && !may_skip)
            break;
        may_skip = foreign && foreign->flags & RULE_MAY_LINK_TWICE;
        if (!foreign)
            continue;
        append(trace, input->chain[link] - 1, 0);
        trace->whole = !has_own_callers && foreign->kind == RULE_OUTERMOST;
        if (foreign->kind == RULE_SWITCH || !rule_keeps_frame_pointer(input->machine, foreign))
            break;
    }
    trace->checked = trace->count;
    return has_own_callers;
}

/* Code without rules may have a 0 in the register by chance, but then it has a caller too. */
static bool has_code_above(const struct walk *walk)
{
    const struct unwind_input *input = walk->input;
    uint64_t at = walk->values[input->machine->sp], word;
    for (size_t i = 0; i < BOTTOM_WORDS && read_word(walk, at, &word); i++) {
        if (word && input->rule_at(input->context, word - 1))
            return true;
        at += input->machine->word;
    }
    return false;
}

/*
 * Whether a caller that has no rules is the first frame of its stack. The ABI marks that with a
 * frame pointer of 0. Boost.Context and its like leave the return address itself there.
 */
static bool is_first_frame(const struct walk *walk)
{
    const struct machine *machine = walk->input->machine;
    uint64_t fp = walk->values[machine->fp];
    if (!(walk->known & BIT(machine->fp)))
        return false;
    if (fp)
        return fp == walk->values[machine->pc];
    return walk->came_by_pointer || !has_code_above(walk);
}

/*
 * arm64's frame record can be anywhere in its frame, so it does not give the stack pointer. After
 * one, a rule that keeps a frame pointer is the safer to follow by that pointer. If the rule says
 * where in the frame the record is, the stack pointer is exact again from there on: such a rule is
 * made in `exact`.
 */
static const struct rule *choose_rule(const struct walk *walk, const struct rule *found,
                                      const struct rule *by_pointer, struct rule *exact)
{
    const struct machine *machine = walk->input->machine;
    if (found->kind == RULE_NONE)
        return by_pointer;
    bool doubts_sp = walk->came_by_pointer && machine->has_link_register;
    if (!doubts_sp || !rule_keeps_frame_pointer(machine, found))
        return found;
    if (found->flags & RULE_HAS_POINTER || found->fp.base != BASE_CFA || !walk->values[machine->fp])
        return by_pointer;
    *exact = *found;
    exact->cfa = formula_sum(machine->fp, -(uint64_t)found->fp.offset);
    return exact;
}

/* `ends_chain` says that the frame pointer leads nowhere. */
static bool is_outermost(const struct rule *rule, const struct trace *trace, bool ends_chain)
{
    return rule->kind == RULE_OUTERMOST ||
           (rule->flags & RULE_MAY_BE_LEFT && (ends_chain || trace->has_left_caller));
}

/* Adds the frame at the walk's address. Returns its rule, or NULL if there is no code there. */
static inline const struct rule *add_frame(struct walk *walk, struct trace *trace)
{
    const struct unwind_input *input = walk->input;
    const uint64_t *pc = &walk->values[input->machine->pc];
    const struct rule *rule = input->rule_at(input->context, *pc - !walk->was_interrupted);
    if (!rule && !walk->was_interrupted && undo_return_probe(walk, trace))
        rule = input->rule_at(input->context, *pc - 1);
    if (rule || !trace->count) {
        if (trace->frame_pointers)
            trace->frame_pointers[trace->count] = known_value(walk, input->machine->fp);
        append(trace, *pc - !walk->was_interrupted, walk->values[input->machine->sp]);
    } else { /* A fiber's first function can have 0 as its return address. */
        trace->whole = !*pc && !walk->was_interrupted && !walk->came_by_pointer;
    }
    trace->checked = trace->count;
    walk->callee_frame = walk->values[input->machine->fp];
    return rule;
}

/*
 * For a frame that is more than a plain call, deals with what its rule says about the frame itself.
 * Returns whether it has a caller. The rule is a copy, because looking ahead may change the given
 * one.
 */
static bool meet_frame(struct walk *walk, const struct rule *rule, struct trace *trace)
{
    bool is_planted = rule->flags & RULE_BEFORE_FUNCTION && !walk->was_interrupted;
    /* Nothing calls a signal trampoline either: its address is that of its start. */
    if (is_planted || rule->kind == RULE_SIGNAL)
        trace->addresses[trace->count - 1] = walk->values[walk->input->machine->pc];
    if (rule->flags & RULE_STANDS_IN && trace->count > 1)
        trace->checked = --trace->count;
    trace->has_left_caller |= (rule->flags & RULE_LEAVES_CALLER) != 0;
    if (is_planted) {
        trace->whole = !walk->came_by_pointer;
        return false;
    }
    trace->whole = is_outermost(rule, trace, !walk->callee_frame) ||
                   (rule->kind == RULE_NONE && !walk->was_interrupted && is_first_frame(walk));
    return !trace->whole &&
           (!(rule->flags & RULE_CALLED_BACK) || add_foreign_callers(walk, rule, trace));
}

static inline bool is_plain_call(const struct rule *rule)
{
    return rule->kind == RULE_CALL &&
           !(rule->flags & ~(unsigned)(RULE_HAS_POINTER | RULE_CALLER_HAS_POINTER));
}

static void amend_rule(const struct walk *walk, struct rule *rule)
{
    const struct unwind_input *input = walk->input;
    const struct machine *machine = input->machine;
    const struct frame_state frame = {.pc = walk->values[machine->pc],
                                      .sp = walk->values[machine->sp],
                                      .fp = known_value(walk, machine->fp),
                                      .spare = known_value(walk, machine->spare),
                                      .was_interrupted = walk->was_interrupted};
    input->amend_rule(input->context, input, &frame, rule);
}

void unwind(const struct unwind_input *input, struct trace *trace)
{
    const struct machine *machine = input->machine;
    const struct rule by_pointer = rule_by_frame_pointer(machine);
    struct walk walk;
    walk.input = input;
    walk.known = input->known | BIT(BASE_ZERO);
    walk.bottom = input->registers[machine->sp];
    memcpy(walk.values, input->registers, sizeof input->registers);
    walk.values[BASE_CFA] = walk.values[BASE_ZERO] = walk.values[BASE_UNKNOWN] = 0;
    walk.was_interrupted = true;
    walk.came_by_pointer = walk.starts_frameless = false;
    walk.trampoline = walk.callee_frame = 0;

    *trace = (struct trace){.addresses = trace->addresses,
                            .stack_pointers = trace->stack_pointers,
                            .frame_pointers = trace->frame_pointers,
                            .capacity = trace->capacity};
    struct rule copy, exact;
    for (const struct rule *found;
         trace->count < trace->capacity && (found = add_frame(&walk, trace));) {
        if (input->amend_rule) {
            copy = *found;
            found = &copy;
            amend_rule(&walk, &copy);
        }
        if (trace->count == 1)
            walk.starts_frameless = found->kind == RULE_CALL && found->cfa.base == machine->sp &&
                                    found->cfa.offset == machine->word;
        if (!is_plain_call(found)) {
            copy = *found;
            found = &copy;
            if (!meet_frame(&walk, found, trace))
                return;
        }
        const struct rule *rule = choose_rule(&walk, found, &by_pointer, &exact);
        if (walk.came_by_pointer && rule == &by_pointer && !walk.values[machine->fp]) {
            trace->whole = true;
            return;
        }
        if (!step(&walk, rule)) {
            leave_copy(&walk, found, trace);
            return;
        }
        walk.came_by_pointer = rule == &by_pointer || found->kind == RULE_SWITCH;
        walk.was_interrupted = found->kind == RULE_SIGNAL || found->flags & RULE_INTERRUPTS;
    }
}

bool unwind_check(const struct unwind_input *input, struct trace *trace)
{
    bool only_shortens = true;
    for (bool may_skip = false; trace->checked < trace->count;) {
        uint64_t *address = &trace->addresses[trace->checked];
        const struct rule *rule = input->rule_at(input->context, *address);
        if (!rule && may_skip) {
            trace->count--;
            memmove(address, address + 1, (trace->count - trace->checked) * sizeof *address);
            may_skip = only_shortens = false;
            continue;
        }
        if (!rule) {
            trace->count = trace->checked;
            break;
        }
        trace->checked++;
        may_skip = rule->flags & RULE_MAY_LINK_TWICE;
        trace->has_left_caller |= (rule->flags & RULE_LEAVES_CALLER) != 0;
        bool is_planted = rule->flags & RULE_BEFORE_FUNCTION;
        *address += is_planted;
        only_shortens &= !is_planted;
        trace->whole = is_planted || is_outermost(rule, trace, trace->checked == trace->count);
        /* A function without a frame pointer hides its caller from the chain. */
        if (trace->whole || !rule_keeps_frame_pointer(input->machine, rule))
            trace->count = trace->checked;
    }
    return only_shortens;
}
