#include "symbols/disassemble.h"

#include "symbols/helper.h"

static enum x86_syntax chosen_syntax;

void disassemble_set_syntax(enum x86_syntax syntax)
{
    chosen_syntax = syntax;
}

/* NULL unless the instructions cover the code exactly. */
static GArray *read_instructions(struct cursor in, size_t size, uint64_t address)
{
    g_autoptr(GArray) decoded = g_array_new(FALSE, FALSE, sizeof(struct decoded_instruction));
    for (size_t at = 0; at < size;) {
        struct decoded_instruction instruction = {.address = address + at};
        instruction.size = cursor_u8(&in);
        instruction.flow = cursor_u8(&in);
        instruction.target = cursor_u64(&in);
        g_strlcpy(instruction.text, cursor_string(&in), sizeof instruction.text);
        if (in.failed || !instruction.size || instruction.size > size - at ||
            instruction.flow > FLOW_CALL)
            return NULL;
        g_array_append_val(decoded, instruction);
        at += instruction.size;
    }
    return g_steal_pointer(&decoded);
}

/* HELPER_DISASSEMBLE gives the instructions in order, or nothing for code that it cannot decode. */
GArray *disassemble(unsigned machine, const uint8_t *code, size_t size, uint64_t address,
                    const char **trouble)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    message_add_u32(arguments, machine);
    message_add_u8(arguments, (uint8_t)chosen_syntax);
    message_add_u64(arguments, address);
    message_add(arguments, code, size);
    struct helper_call call = {
        .request = HELPER_DISASSEMBLE, .arguments = arguments, .needs_capstone = true};
    g_autoptr(GBytes) reply = helper_call(&call, trouble);
    if (!reply || !g_bytes_get_size(reply))
        return NULL;
    GArray *decoded = read_instructions(message_cursor(reply), size, address);
    if (!decoded)
        *trouble = helper_reject_reply();
    return decoded;
}
