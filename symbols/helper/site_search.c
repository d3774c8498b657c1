/* Finds the sites of symbols/sites.h. */

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/helper/cheap_sites.h"
#include "symbols/helper/decoder.h"
#include "symbols/helper/functions.h"
#include "symbols/helper/libelf_handle.h"
#include "symbols/helper/mnemonics.h"
#include "symbols/helper/named_code.h"
#include "symbols/helper/plt.h"
#include "symbols/helper/requests.h"
#include "symbols/helper/symtab.h"
#include "symbols/partition.h"
#include "symbols/sites.h"

enum {
    LARGEST_FUNCTION = 1 << 20,
    MOST_TAIL_CALLED = 256, /* functions */
    GO_PROLOGUE = 8,        /* instructions, at most, that check the room on the stack */
    TABLE_LOOKUP = 12,      /* instructions, at most, from reading a jump table to the jump */
};

/* Code to read: a function, its cold part, or a function that it reaches by a tail call. */
struct part {
    uint64_t address;
    bool is_called, is_shared;
};

struct search {
    const struct elf_file *file;
    const struct machine *machine;
    struct symtab *symtab;
    struct go_table *go;
    struct functions *functions;
    struct plt *plt;
    Dwarf_CFI *frames;
    GQueue parts;     /* still to read; the function's own come first */
    GHashTable *read; /* the starts of those that were */
    unsigned tail_called;
    struct sites *sites;
    GArray *code; /* the instructions of all parts, if cheap sites are wanted; else NULL */
};

/* One part, decoded. */
struct body {
    struct part part;
    uint64_t start, size;
    GArray *instructions;
    GHashTable *targets; /* of its direct jumps */
    bool is_go, has_calls;
};

static const struct decoded_instruction *instruction_at(const struct body *body, size_t index)
{
    return &g_array_index(body->instructions, struct decoded_instruction, index);
}

static bool is_inside(const struct body *body, uint64_t address)
{
    return address - body->start < body->size;
}

/* The index of the instruction that holds `address`, which is inside the body. */
static size_t index_of(const struct body *body, uint64_t address)
{
    size_t before =
        PARTITION_POINT(i, body->instructions->len, instruction_at(body, i)->address <= address);
    return MAX(before, 1) - 1;
}

static void add_site(struct search *search, uint64_t address, struct site site)
{
    uint64_t left;
    if (elf_file_offset(search->file, address, &site.offset, &left))
        g_array_append_val(search->sites->list, site);
    else
        g_free(site.callee);
}

static void add_exit(struct search *search, const struct body *body, uint64_t address,
                     enum site_kind kind, const char *callee)
{
    add_site(search, address,
             (struct site){.kind = kind,
                           .is_shared = body->part.is_shared,
                           .is_go = body->is_go,
                           .callee = g_strdup(callee)});
}

static void add_part(struct search *search, struct part part)
{
    if (part.is_shared)
        g_queue_push_tail(&search->parts, g_memdup2(&part, sizeof part));
    else
        g_queue_push_head(&search->parts, g_memdup2(&part, sizeof part));
}

/* Whether the unwind tables say that the function still holds a frame, so that it is not leaving.
 */
static bool holds_frame(const struct search *search, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(search->frames, address, &frame) != 0)
        return false;
    const struct machine *machine = search->machine;
    Dwarf_Word at_entry = machine->has_link_register ? 0 : machine->word;
    Dwarf_Op *cfa;
    size_t count;
    bool is_as_at_entry = dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
                          cfa->atom == DW_OP_bregx && cfa->number == machine->sp &&
                          cfa->number2 == at_entry;
    free(frame);
    return !is_as_at_entry;
}

static bool find_bounds(struct search *search, struct body *body)
{
    uint64_t address = body->part.address, end;
    struct symbol symbol;
    struct stub stub;
    body->is_go = go_table_find(search->go, address, &symbol);
    if (plt_find(search->plt, address, &stub)) {
        body->start = stub.start;
        body->size = stub.size;
    } else if (symtab_find(search->symtab, address, &symbol) ||
               go_table_find(search->go, address, &symbol)) {
        body->start = symbol.start;
        body->size = symbol.size;
        /* Go's assembly functions need not keep the goroutine in its register. */
        body->is_go = body->is_go && !g_str_has_suffix(symbol.name, ".abi0");
    } else if (functions_find(search->functions, address, &body->start, &end)) {
        body->size = end - body->start;
    }
    return body->size > 0;
}

/* arm64 code can hold constants, which it loads by their address. They become padding here. */
static void blank_constants(struct body *body)
{
    for (size_t i = 0; i < body->instructions->len; i++) {
        const char *text = instruction_at(body, i)->text, *literal = strstr(text, ", #0x");
        if (!literal || strchr(text, '[') || !is_one_of(instruction_at(body, i), " ldr ldrsw "))
            continue;
        uint64_t start = strtoull(literal + strlen(", #"), NULL, 16);
        uint64_t size = strstr(text, " q") ? 16 : strstr(text, "  x") || strstr(text, " d") ? 8 : 4;
        for (uint64_t at = start; at < start + size && is_inside(body, at); at += 4) {
            struct decoded_instruction *word =
                &g_array_index(body->instructions, struct decoded_instruction, index_of(body, at));
            *word = (struct decoded_instruction){word->address, .size = word->size, .text = "nop"};
        }
    }
}

static bool decode(const struct search *search, struct body *body)
{
    if (!search->machine || body->size > LARGEST_FUNCTION)
        return false;
    uint8_t *code = g_malloc(body->size);
    if (elf_file_read(search->file, body->start, code, body->size))
        body->instructions =
            decode_instructions(search->machine->elf, SYNTAX_ATT, code, body->size, body->start);
    g_free(code);
    if (body->instructions && search->machine->elf == EM_AARCH64)
        blank_constants(body);
    for (size_t i = 0; body->instructions && i < body->instructions->len; i++) {
        const struct decoded_instruction *instruction = instruction_at(body, i);
        body->has_calls |= instruction->flow == FLOW_CALL;
        if (instruction->flow == FLOW_JUMP)
            g_hash_table_add(body->targets, GSIZE_TO_POINTER(instruction->target));
    }
    return body->instructions != NULL;
}

/* Whether a jump can land there. The C library jumps over lock prefixes. */
static bool starts_instruction(const struct body *body, uint64_t address)
{
    const struct decoded_instruction *holder = instruction_at(body, index_of(body, address));
    return address == holder->address + (address > holder->address && is_one_of(holder, " lock "));
}

/* A breakpoint in data, or in the middle of an instruction, would change what the program does. */
static const char *check_decoding(const struct body *body)
{
    const struct decoded_instruction *last = NULL;
    for (size_t i = 0; i < body->instructions->len; i++) {
        const struct decoded_instruction *instruction = instruction_at(body, i);
        /* Unknown vector instructions have a known length, as all of arm64's have. */
        if ((is_one_of(instruction, " .byte ") && instruction->size == 1) ||
            (instruction->flow == FLOW_JUMP && is_inside(body, instruction->target) &&
             !starts_instruction(body, instruction->target)))
            return "its code holds data, or instructions that viewer does not know";
        if (strstr(instruction->text, " ff 0b 5f d6") ||
            strstr(instruction->text, " ff 0f 5f d6") || is_one_of(instruction, " retaa retab "))
            return "the kernel cannot probe a return that checks a pointer's signature";
        if (!is_padding(instruction))
            last = instruction;
    }
    if (!starts_instruction(body, body->part.address))
        return "it jumps into the middle of an instruction";
    return last && (ends_flow(last) || last->flow == FLOW_CALL)
               ? NULL
               : "its code runs on into whatever follows it";
}

/* Whether some code is reached by no direct jump, as the cases of a jump table are. */
static bool has_unreached_code(const struct body *body)
{
    bool is_reached = true;
    for (size_t i = 0; i < body->instructions->len; i++) {
        const struct decoded_instruction *instruction = instruction_at(body, i);
        is_reached |= g_hash_table_contains(body->targets, GSIZE_TO_POINTER(instruction->address));
        if (!is_reached && !is_padding(instruction) && !ends_flow(instruction))
            return true;
        is_reached &= !ends_flow(instruction);
    }
    return false;
}

/* The instruction that computed where the jump at `index` goes: itself, unless that is a register.
 */
static const struct decoded_instruction *source_of_jump(const struct search *search,
                                                        const struct body *body, size_t index)
{
    const struct decoded_instruction *jump = instruction_at(body, index);
    bool is_arm = search->machine->elf == EM_AARCH64;
    const char *operand = strrchr(jump->text, ' ') + 1;
    if (!is_arm && !g_str_has_prefix(operand, "*%"))
        return jump;
    g_autofree char *written =
        is_arm ? g_strconcat("  ", operand, ",", NULL) : g_strconcat(", ", operand + 1, NULL);
    for (size_t back = 1; back <= MIN(index, TABLE_LOOKUP); back++) {
        const struct decoded_instruction *earlier = instruction_at(body, index - back);
        if (ends_flow(earlier))
            break;
        if (is_arm ? strstr(earlier->text, written) != NULL
                   : g_str_has_suffix(earlier->text, written))
            return earlier;
    }
    return jump;
}

/* Whether an absolute table, which an operand such as 0x402010(, %rax, 8) names, leads into the
 * function. A table of other functions does not. */
static bool table_leads_inside(const struct search *search, const struct body *body,
                               const char *text)
{
    const char *number = strstr(text, "0x");
    uint64_t table = number ? strtoull(number, NULL, 16) : 0;
    for (size_t i = 0; i < search->file->segment_count; i++) {
        Elf64_Phdr segment = search->file->segments[i];
        /* The first case may be in the cold part, so a few are tried. */
        for (uint64_t n = 0; segment.p_type == PT_LOAD && n < 3; n++) {
            uint64_t at = table + n * search->machine->word - segment.p_vaddr, target = 0;
            if (at < segment.p_filesz &&
                pread(search->file->fd, &target, search->machine->word,
                      (off_t)(segment.p_offset + at)) > 0 &&
                is_inside(body, target) && target != body->start)
                return true;
        }
    }
    return false;
}

enum destination { GOES_INSIDE, GOES_OUTSIDE, GOES_EITHER_WAY };

/* Tells a switch, or a computed goto, from a tail call through a pointer. */
static enum destination destination_of(const struct search *search, const struct body *body,
                                       size_t index)
{
    if (body->is_go || holds_frame(search, instruction_at(body, index)->address))
        return GOES_INSIDE;
    const struct decoded_instruction *source = source_of_jump(search, body, index);
    /* A position-independent table holds distances, which are added to an address. */
    if (is_one_of(source, " add addq addl "))
        return GOES_INSIDE;
    if (strstr(source->text, "(, %"))
        return table_leads_inside(search, body, source->text) ? GOES_INSIDE : GOES_OUTSIDE;
    if (!has_unreached_code(body))
        return GOES_OUTSIDE;
    bool is_indexed = strstr(source->text, ", 8)") || strstr(source->text, ", 4)") ||
                      strstr(source->text, " #3]") || is_one_of(source, " leaq leal ");
    return is_indexed ? GOES_EITHER_WAY : GOES_OUTSIDE;
}

static void follow_jump(struct search *search, const struct body *body,
                        const struct decoded_instruction *jump)
{
    struct stub stub;
    /* A conditional jump is followed into the stub, which is reached only if it is taken. */
    if (always_jumps(jump) && plt_find(search->plt, jump->target, &stub)) {
        add_exit(search, body, jump->address, SITE_JUMP, stub.callee);
        return;
    }
    bool is_own = !body->part.is_shared && holds_frame(search, jump->address);
    add_part(search, (struct part){.address = jump->target, .is_shared = !is_own});
}

static const char *add_exits(struct search *search, const struct body *body)
{
    struct stub stub = {0};
    bool is_stub = plt_find(search->plt, body->start, &stub);
    for (size_t i = 0; i < body->instructions->len; i++) {
        const struct decoded_instruction *instruction = instruction_at(body, i);
        if (is_return(instruction)) {
            add_exit(search, body, instruction->address, SITE_RETURN, NULL);
        } else if (is_stub && is_indirect_jump(instruction)) {
            add_exit(search, body, instruction->address, SITE_JUMP, stub.callee);
            break;
        } else if (is_indirect_jump(instruction)) {
            enum destination destination = destination_of(search, body, i);
            if (destination == GOES_EITHER_WAY)
                return "it jumps through a table, which may or may not lead out of it";
            if (destination == GOES_OUTSIDE)
                add_exit(search, body, instruction->address, SITE_JUMP, NULL);
        } else if (instruction->flow == FLOW_JUMP && instruction->target &&
                   !is_inside(body, instruction->target)) {
            follow_jump(search, body, instruction);
        }
    }
    return NULL;
}

/* Whether the code at `address` makes a call and then starts the function again. */
static bool grows_stack(const struct body *body, uint64_t address)
{
    bool has_called = false;
    for (size_t i = index_of(body, address); i < body->instructions->len; i++) {
        const struct decoded_instruction *instruction = instruction_at(body, i);
        if (instruction->flow == FLOW_JUMP || ends_flow(instruction))
            return has_called && instruction->target == body->start;
        has_called |= instruction->flow == FLOW_CALL;
    }
    return false;
}

/* The first instruction that runs once in each call, and that the kernel can probe. */
static size_t entry_index(const struct body *body)
{
    size_t entry = 0, count = body->instructions->len;
    for (size_t i = 0; i < GO_PROLOGUE && i + 1 < count; i++) {
        const struct decoded_instruction *instruction = instruction_at(body, i);
        if (body->is_go && instruction->flow == FLOW_JUMP && is_inside(body, instruction->target) &&
            grows_stack(body, instruction->target))
            entry = i + 1;
    }
    while (entry + 1 < count && is_one_of(instruction_at(body, entry), " lock "))
        entry++;
    return entry;
}

static void add_entry(struct search *search, const struct body *body)
{
    uint64_t address = body->part.address;
    struct site site = {.kind = SITE_ENTRY, .is_go = body->is_go};
    if (body->instructions && !starts_instruction(body, address))
        return;
    if (body->instructions && address == body->start) {
        address = instruction_at(body, entry_index(body))->address;
        if (!body->has_calls && g_hash_table_contains(body->targets, GSIZE_TO_POINTER(body->start)))
            site.kind = SITE_LOOP_ENTRY;
    }
    add_site(search, address, site);
}

/* Returns the obstacle, or NULL. */
static const char *read_body(struct search *search, struct body *body)
{
    if (!find_bounds(search, body))
        return "the file does not say where its code ends";
    if (!g_hash_table_add(search->read, GSIZE_TO_POINTER(body->start)) && !body->part.is_called)
        return NULL;
    if (body->part.is_shared && ++search->tail_called > MOST_TAIL_CALLED)
        return "its tail calls lead to too many functions";
    if (!decode(search, body))
        return "its code cannot be disassembled";
    if (body->part.is_called && body->part.address != body->start)
        return "that is not the start of a function";
    if (body->is_go && search->machine->word < 8)
        return "32-bit Go moves its stacks in a way that probes cannot follow";
    if (search->code)
        g_array_append_vals(search->code, body->instructions->data, body->instructions->len);
    return (plt_contains(search->plt, body->start) ? NULL : check_decoding(body))
               ?: add_exits(search, body);
}

static void read_parts(struct search *search)
{
    for (struct part *part; (part = g_queue_pop_head(&search->parts)); g_free(part)) {
        struct body body = {.part = *part, .targets = g_hash_table_new(NULL, NULL)};
        const char *obstacle = read_body(search, &body);
        search->sites->obstacle = search->sites->obstacle ?: obstacle;
        if (part->is_called)
            add_entry(search, &body);
        g_clear_pointer(&body.instructions, g_array_unref);
        g_hash_table_unref(body.targets);
    }
}

static void add_named_parts(struct search *search, const GArray *named)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < named->len; i++) {
        const struct named_code *code = &g_array_index(named, struct named_code, i);
        uint64_t offset, left;
        search->sites->has_resolver |= code->is_resolver;
        if (elf_file_offset(search->file, code->address, &offset, &left) &&
            g_hash_table_add(added, GSIZE_TO_POINTER(code->address)))
            add_part(search, (struct part){.address = code->address, .is_called = !code->is_cold});
    }
}

static void find_sites(const struct elf_file *file, const struct elf_file *debug, const char *name,
                       struct sites *sites, GArray *code)
{
    struct search search = {
        .file = file,
        .machine = machine_of(file->header.e_machine),
        .go = go_table_load(file),
        .sites = sites,
        .code = code,
    };
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(struct named_code));
    uint64_t address;
    if (g_str_has_prefix(name, "0x") &&
        g_ascii_string_to_unsigned(name + 2, 16, 0, UINT64_MAX, &address, NULL)) {
        g_array_append_vals(named, &(struct named_code){.address = address}, 1);
    } else {
        lookup_in_symbols(file, name, named);
        lookup_in_symbols(debug, name, named);
        if (!named->len)
            lookup_in_go(file, search.go, name, named);
    }
    if (named->len) {
        search.symtab = (debug ? symtab_load(debug, SHT_SYMTAB) : NULL)
                            ?: symtab_load(file, SHT_SYMTAB) ?: symtab_load(file, SHT_DYNSYM);
        search.functions = functions_load(file);
        search.plt = plt_new(file);
        /* Without the section libdw reads the whole file, and libelf leaks what it had read. */
        Elf64_Shdr header;
        Elf *elf = libelf_open(file);
        if (elf_file_section_named(file, ".eh_frame", &header) && header.sh_size <= ELF_MAX_TABLE)
            search.frames = dwarf_getcfi_elf(elf);
        search.read = g_hash_table_new(NULL, NULL);
        add_named_parts(&search, named);
        read_parts(&search);
        g_hash_table_unref(search.read);
        dwarf_cfi_end(search.frames);
        elf_end(elf);
        plt_free(search.plt);
        functions_free(search.functions);
        symtab_free(search.symtab);
    }
    go_table_free(search.go);
}

static void reply_with_sites(struct request *request, bool are_cheap)
{
    g_autoptr(ElfFile) file = elf_file_new(request_take_file(request, 0));
    g_autoptr(ElfFile) debug = elf_file_new(request_take_file(request, 1));
    g_autoptr(Sites) sites = sites_new();
    g_autoptr(GArray) code =
        are_cheap ? g_array_new(FALSE, FALSE, sizeof(struct decoded_instruction)) : NULL;
    if (file)
        find_sites(file, debug, cursor_string(&request->arguments), sites, code);
    if (file && code && !sites->obstacle)
        cheap_sites_choose(sites, file, code);
    message_add_u8(request->reply, sites->has_resolver);
    message_add_optional(request->reply, sites->obstacle);
    for (size_t i = 0; i < sites->list->len; i++) {
        const struct site *site = sites_at(sites, i);
        message_add_u64(request->reply, site->offset);
        message_add_u8(request->reply, (uint8_t)site->kind);
        message_add_u8(request->reply, site->is_shared);
        message_add_u8(request->reply, site->is_go);
        message_add_u8(request->reply, site->is_stepped);
        message_add_u8(request->reply, site->condition);
        message_add_u8(request->reply, site->result_register);
        message_add_optional(request->reply, site->callee);
    }
}

void serve_sites(struct request *request)
{
    reply_with_sites(request, false);
}

void serve_cheap_sites(struct request *request)
{
    reply_with_sites(request, true);
}
