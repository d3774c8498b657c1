#include "symbols/helper/cheap_sites.h"

#include <string.h>

#include "symbols/helper/mnemonics.h"
#include "symbols/partition.h"

enum { RAX = 0, RCX = 1, RDX = 2, RSI = 6, RDI = 7, NO_REGISTER = -1 };
enum { LONGEST_PROLOGUE = 16, MOST_STEPS_BACK = 1024 /* from one return */ };

struct choice {
    const struct elf_file *file;
    const GArray *code;
    GArray *sites;
};

/* The moment before an instruction runs, when the result is in a register. */
struct point {
    size_t index;
    int result;
};

static const struct decoded_instruction *code_at(const struct choice *choice, size_t index)
{
    return &g_array_index(choice->code, struct decoded_instruction, index);
}

/* Whether the instruction at `index` comes straight after the one before it. */
static bool follows_on(const struct choice *choice, size_t index)
{
    if (index == 0 || index >= choice->code->len)
        return false;
    const struct decoded_instruction *before = code_at(choice, index - 1);
    return before->address + before->size == code_at(choice, index)->address && !ends_flow(before);
}

/* The register of which an operand such as "%r8d" is a part. */
static int register_in(const char *operand)
{
    static const char *const names[SITE_REGISTERS] = {
        " rax eax ax al ah ",   " rcx ecx cx cl ch ",   " rdx edx dx dl dh ",
        " rbx ebx bx bl bh ",   " rsp esp sp spl ",     " rbp ebp bp bpl ",
        " rsi esi si sil ",     " rdi edi di dil ",     " r8 r8d r8w r8b ",
        " r9 r9d r9w r9b ",     " r10 r10d r10w r10b ", " r11 r11d r11w r11b ",
        " r12 r12d r12w r12b ", " r13 r13d r13w r13b ", " r14 r14d r14w r14b ",
        " r15 r15d r15w r15b "};
    char word[16];
    g_snprintf(word, sizeof word, " %.*s ", (int)strcspn(operand + 1, ","), operand + 1);
    for (int number = 0; *operand == '%' && number < SITE_REGISTERS; number++)
        if (strstr(names[number], word))
            return number;
    return NO_REGISTER;
}

static bool writes_nothing(const struct decoded_instruction *instruction)
{
    return is_one_of(instruction,
                     " cmpb cmpw cmpl cmpq testb testw testl testq endbr64 nop nopw nopl ");
}

/* Whether it changes no register but its last operand, the flags and the stack pointer. */
static bool is_plain(const struct decoded_instruction *instruction)
{
    return writes_nothing(instruction) ||
           is_one_of(
               instruction,
               " movb movw movl movq movabsq movzbl movzwl movslq movups movaps leal leaq popq "
               "addw addl addq subw subl subq incl incq decl decq andl andq orl orq xorl xorq "
               "shll shlq shrl shrq ");
}

/* That of a plain instruction. */
static int written_register(const struct decoded_instruction *instruction)
{
    const char *last_space = strrchr(instruction->text, ' ');
    return writes_nothing(instruction) || !last_space ? NO_REGISTER : register_in(last_space + 1);
}

static const char *first_operand(const struct decoded_instruction *instruction)
{
    const char *space = strchrnul(instruction->text, ' ');
    return space + strspn(space, " ");
}

/* The code of a conditional jump's condition, or -1. */
static int condition_of(const struct decoded_instruction *instruction)
{
    static const char *const jumps[SITE_CONDITIONS] = {
        " jo ", " jno ", " jb ", " jae ", " je ", " jne ", " jbe ", " ja ",
        " js ", " jns ", " jp ", " jnp ", " jl ", " jge ", " jle ", " jg "};
    for (int code = 0; code < SITE_CONDITIONS; code++)
        if (is_one_of(instruction, jumps[code]))
            return code;
    return -1;
}

static bool is_emulated(const struct decoded_instruction *instruction)
{
    if (is_one_of(instruction, " pushq "))
        return register_in(first_operand(instruction)) != NO_REGISTER;
    return instruction->target && (instruction->flow == FLOW_CALL || always_jumps(instruction) ||
                                   condition_of(instruction) >= 0);
}

static bool jumps_to(const struct decoded_instruction *jump, uint64_t address)
{
    return jump->flow == FLOW_JUMP && jump->target == address;
}

static bool is_jumped_to(const struct choice *choice, size_t index)
{
    for (size_t i = 0; i < choice->code->len; i++)
        if (jumps_to(code_at(choice, i), code_at(choice, index)->address))
            return true;
    return false;
}

static void add_site(const struct choice *choice, size_t index, struct site site)
{
    uint64_t left;
    site.is_stepped = !is_emulated(code_at(choice, index));
    if (elf_file_offset(choice->file, code_at(choice, index)->address, &site.offset, &left))
        g_array_append_val(choice->sites, site);
}

static bool keeps_arguments(const struct decoded_instruction *instruction)
{
    int written = written_register(instruction);
    return is_plain(instruction) && written != RDI && written != RSI && written != RDX &&
           written != RCX;
}

static void move_entry(const struct choice *choice, size_t entry, struct site site)
{
    size_t index = entry;
    while (index < entry + LONGEST_PROLOGUE && keeps_arguments(code_at(choice, index)) &&
           follows_on(choice, index + 1) && !is_jumped_to(choice, index + 1))
        index++;
    add_site(choice, is_emulated(code_at(choice, index)) ? index : entry, site);
}

static void add_return(const struct choice *choice, size_t index, int result, int condition)
{
    add_site(choice, index,
             (struct site){.kind = SITE_RETURN,
                           .condition = (uint8_t)(condition + 1),
                           .result_register = (uint8_t)result});
}

/*
 * Covers the way into a point from the instruction before it. Returns whether that goes on from the
 * point before, to which it has then moved.
 */
static bool step_back(const struct choice *choice, struct point *point)
{
    const struct decoded_instruction *before = code_at(choice, point->index - 1);
    if (condition_of(before) >= 0) {
        add_return(choice, point->index - 1, point->result, condition_of(before) ^ 1);
        return false;
    }
    int result = point->result;
    if (is_plain(before) && written_register(before) == result) {
        int source = register_in(first_operand(before));
        if (is_one_of(before, " xorl ") && source == result)
            return false; /* it fails */
        result = is_one_of(before, " movq ") ? source : NO_REGISTER;
    }
    if (!is_plain(before) || result == NO_REGISTER) {
        add_return(choice, point->index, point->result, -1);
        return false;
    }
    *point = (struct point){point->index - 1, result};
    return true;
}

/* Goes back from a return, and puts a site on each last jump that leads to it. */
static void move_return(const struct choice *choice, size_t index)
{
    struct point point = {index, RAX};
    for (int steps = 0; steps < MOST_STEPS_BACK; steps++) {
        for (size_t i = 0; i < choice->code->len; i++)
            if (jumps_to(code_at(choice, i), code_at(choice, point.index)->address))
                add_return(choice, i, point.result, condition_of(code_at(choice, i)));
        if (!follows_on(choice, point.index) || !step_back(choice, &point))
            return;
    }
    add_return(choice, point.index, point.result, -1);
}

static int by_address(const void *a, const void *b)
{
    uint64_t first = ((const struct decoded_instruction *)a)->address,
             second = ((const struct decoded_instruction *)b)->address;
    return (first > second) - (first < second);
}

/* A jump through a table could lead past a site. One through the file's own pointers leaves. */
static bool has_only_known_jumps(const struct choice *choice)
{
    for (size_t i = 0; i < choice->code->len; i++) {
        const struct decoded_instruction *jump = code_at(choice, i);
        if (jump->flow == FLOW_JUMP && !is_emulated(jump) && !strstr(jump->text, "(%rip)"))
            return false;
    }
    return true;
}

void cheap_sites_choose(struct sites *sites, const struct elf_file *file, GArray *code)
{
    g_array_sort(code, by_address);
    struct choice choice = {.file = file, .code = code, .sites = sites->list};
    bool can_move_returns = has_only_known_jumps(&choice);
    unsigned count = sites->list->len;
    for (size_t i = 0; i < count; i++) {
        struct site site = *sites_at(sites, i);
        site.callee = NULL;
        uint64_t address = 0;
        elf_file_address(file, site.offset, &address);
        size_t index = PARTITION_POINT(at, code->len, code_at(&choice, at)->address < address);
        if (index == code->len)
            continue;
        if (file->header.e_machine != EM_X86_64) {
            site.is_stepped = site_is_entry(&site);
            g_array_append_val(sites->list, site);
        } else if (site_is_entry(&site)) {
            move_entry(&choice, index, site);
        } else if (site.kind == SITE_JUMP) {
            add_site(&choice, index, site);
        } else if (can_move_returns) {
            move_return(&choice, index);
        } else {
            add_return(&choice, index, RAX, -1);
        }
    }
    g_array_remove_range(sites->list, 0, count);
}
