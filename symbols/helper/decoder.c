#include "symbols/helper/decoder.h"

#include <capstone.h>
#include <link.h>
#include <sys/mman.h>

#define LIBRARY_IS_LINKED
#include "symbols/helper/requests.h"
#include "symbols/lazy_library.h"

#define FUNCTIONS(X)                                                                               \
    X(cs_open) X(cs_option) X(cs_insn_group) X(cs_malloc) X(cs_disasm_iter) X(cs_free) X(cs_close)
#define DECLARE(function) __typeof__(function) *(function);
#define LOOK_UP(function) capstone.function = LIBRARY_CALL(library, function);

static struct {
    FUNCTIONS(DECLARE)
} capstone;

/* Its first segment holds 2 MB of relocations, which nothing reads again once they are applied. */
static int release_relocations(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED,
                               void *context G_GNUC_UNUSED)
{
    const ElfW(Phdr) *first = library->dlpi_phdr;
    if (strstr(library->dlpi_name, "/libcapstone.") && first->p_type == PT_LOAD &&
        !(first->p_flags & PF_W))
        madvise(GSIZE_TO_POINTER(library->dlpi_addr + first->p_vaddr), first->p_memsz,
                MADV_DONTNEED);
    return 0;
}

void decoder_load(void)
{
    void *library = LIBRARY_OPEN("libcapstone.so." G_STRINGIFY(CS_API_MAJOR));
    if (library) {
        FUNCTIONS(LOOK_UP)
    }
    dl_iterate_phdr(release_relocations, NULL);
}

static bool open_for(unsigned machine, enum x86_syntax syntax, csh *handle)
{
    if (!capstone.cs_open)
        return false;
    if (machine == EM_AARCH64)
        return capstone.cs_open(CS_ARCH_ARM64, CS_MODE_ARM, handle) == CS_ERR_OK;
    size_t style = syntax == SYNTAX_INTEL ? CS_OPT_SYNTAX_INTEL : CS_OPT_SYNTAX_ATT;
    return (machine == EM_X86_64 || machine == EM_386) &&
           capstone.cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, handle) ==
               CS_ERR_OK &&
           capstone.cs_option(*handle, CS_OPT_SYNTAX, style) == CS_ERR_OK;
}

static uint64_t target_of(unsigned machine, const cs_detail *detail)
{
    if (machine != EM_AARCH64)
        return detail->x86.op_count == 1 && detail->x86.operands->type == X86_OP_IMM
                   ? (uint64_t)detail->x86.operands->imm
                   : 0;
    const cs_arm64_op *last = &detail->arm64.operands[MAX(detail->arm64.op_count, 1) - 1];
    return detail->arm64.op_count && last->type == ARM64_OP_IMM ? (uint64_t)last->imm : 0;
}

static void describe(csh handle, unsigned machine, const cs_insn *found,
                     struct decoded_instruction *instruction)
{
    bool links = machine == EM_AARCH64 && (found->id == ARM64_INS_BL || found->id == ARM64_INS_BLR);
    instruction->size = (uint8_t)found->size;
    if (links || capstone.cs_insn_group(handle, found, CS_GRP_CALL))
        instruction->flow = FLOW_CALL;
    else if (capstone.cs_insn_group(handle, found, CS_GRP_JUMP))
        instruction->flow = FLOW_JUMP;
    if (instruction->flow != FLOW_ONWARD)
        instruction->target = target_of(machine, found->detail);
    g_snprintf(instruction->text, sizeof instruction->text, "%-7s %s", found->mnemonic,
               found->op_str);
    g_strchomp(instruction->text);
}

/*
 * capstone does not know every AVX-512 instruction. Their encoding gives their length, which keeps
 * the instructions after them in step. Returns 0 for bytes that are not VEX or EVEX.
 */
static size_t vector_instruction_size(const uint8_t *code, size_t size)
{
    size_t prefix = code[0] == 0x62 ? 4 : code[0] == 0xc4 ? 3 : code[0] == 0xc5 ? 2 : 0;
    if (!prefix || size < prefix + 2)
        return 0;
    unsigned map = prefix == 2 ? 1 : code[1] & 7, opcode = code[prefix];
    unsigned mode = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
    size_t length = prefix + 2;
    if (mode != 3 && base == 4 && length < size)
        base = code[length++] & 7;
    length += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    length += map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                        (opcode >= 0xc4 && opcode <= 0xc6)));
    return length <= size ? length : 0;
}

static void describe_unknown(unsigned machine, const uint8_t *code, size_t size,
                             struct decoded_instruction *instruction)
{
    size_t length = machine == EM_AARCH64 ? MIN(size, 4) : vector_instruction_size(code, size) ?: 1;
    instruction->size = (uint8_t)length;
    char *at = g_stpcpy(instruction->text, ".byte  ");
    for (size_t i = 0; i < length; i++)
        at += g_snprintf(at, sizeof " xx", " %02x", code[i]);
}

GArray *decode_instructions(unsigned machine, enum x86_syntax syntax, const uint8_t *code,
                            size_t size, uint64_t address)
{
    csh handle;
    if (!open_for(machine, syntax, &handle))
        return NULL;
    capstone.cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *found = capstone.cs_malloc(handle);
    GArray *instructions = g_array_new(FALSE, FALSE, sizeof(struct decoded_instruction));
    for (size_t at = 0; at < size;) {
        struct decoded_instruction instruction = {.address = address + at};
        size_t vector_size = machine == EM_X86_64 && code[at] == 0x62
                                 ? vector_instruction_size(code + at, size - at)
                                 : 0;
        if (capstone.cs_disasm_iter(handle, &(const uint8_t *){code + at}, &(size_t){size - at},
                                    &(uint64_t){address + at}, found) &&
            (!vector_size || vector_size == found->size))
            describe(handle, machine, found, &instruction);
        else
            describe_unknown(machine, code + at, size - at, &instruction);
        g_array_append_val(instructions, instruction);
        at += instruction.size;
    }
    capstone.cs_free(found, 1);
    capstone.cs_close(&handle);
    return instructions;
}

void serve_disassemble(struct request *request)
{
    struct cursor *in = &request->arguments;
    unsigned machine = cursor_u32(in);
    enum x86_syntax syntax = cursor_u8(in);
    uint64_t address = cursor_u64(in);
    g_autoptr(GArray) decoded = decode_instructions(machine, syntax, in->at, in->left, address);
    for (size_t i = 0; decoded && i < decoded->len; i++) {
        const struct decoded_instruction *instruction =
            &g_array_index(decoded, struct decoded_instruction, i);
        message_add_u8(request->reply, instruction->size);
        message_add_u8(request->reply, instruction->flow);
        message_add_u64(request->reply, instruction->target);
        message_add_string(request->reply, instruction->text);
    }
}
