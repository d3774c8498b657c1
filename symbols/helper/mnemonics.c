#include "symbols/helper/mnemonics.h"

#include <string.h>

bool is_one_of(const struct decoded_instruction *instruction, const char *mnemonics)
{
    static const char *const prefixes[] = {"bnd ", "notrack ", "rep ", "repz "};
    const char *text = instruction->text;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(text, prefixes[i]))
            text += strlen(prefixes[i]);
    char word[sizeof instruction->text + 2];
    g_snprintf(word, sizeof word, " %.*s ", (int)strcspn(text, " "), text);
    return strstr(mnemonics, word) != NULL;
}

bool is_return(const struct decoded_instruction *instruction)
{
    return is_one_of(instruction, " ret retq retl ");
}

bool always_jumps(const struct decoded_instruction *instruction)
{
    return is_one_of(instruction, " jmp jmpq jmpl b br ");
}

bool is_indirect_jump(const struct decoded_instruction *instruction)
{
    return always_jumps(instruction) && !instruction->target;
}

bool is_padding(const struct decoded_instruction *instruction)
{
    return is_one_of(instruction, " nop nopw nopl int3 ") ||
           g_str_has_suffix(instruction->text, " 00 00 00 00");
}

bool ends_flow(const struct decoded_instruction *instruction)
{
    return is_return(instruction) || always_jumps(instruction) ||
           is_one_of(instruction, " ud2 hlt brk udf ");
}
