/* Bytes as the reply of a helper that has been taken over. The first says to which request. */
#include "symbols/disassemble.h"
#include "symbols/sites.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/support/helper.h"

static void read_instructions(void)
{
    static const uint8_t code[4];
    const char *trouble;
    g_autoptr(GArray) decoded = disassemble(EM_X86_64, code, sizeof code, 0, &trouble);
    for (size_t i = 0; decoded && i < decoded->len; i++) {
        const struct decoded_instruction *instruction =
            &g_array_index(decoded, struct decoded_instruction, i);
        g_assert(instruction->address + instruction->size <= sizeof code);
        g_assert(strlen(instruction->text) < sizeof instruction->text);
    }
}

static void read_sites(const struct elf_file *file)
{
    const char *trouble;
    g_autoptr(Sites) sites = sites_find(file, "skeleton", &(struct debug_search){0}, "h", &trouble);
    g_assert(sites || trouble);
    sites_may_be_exported(file, "h");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addresses[3];
    if (!size)
        return 0;
    forged_reply = g_bytes_new(data + 1, size - 1);
    struct binary *binary = fuzz_binary("skeleton");
    g_assert(binary);
    switch (data[0] % HELPER_REQUESTS) {
    case HELPER_DEMANGLE:
        g_free(symbol_demangle("_Z1fv"));
        break;
    case HELPER_DISASSEMBLE:
        read_instructions();
        break;
    case HELPER_NAMES:
        fuzz_names(binary, addresses, G_N_ELEMENTS(addresses));
        break;
    case HELPER_LINES:
        fuzz_lines(binary, addresses, G_N_ELEMENTS(addresses));
        break;
    default:
        read_sites(binary_file(binary));
    }
    binary_close(binary);
    g_clear_pointer(&forged_reply, g_bytes_unref);
    return 0;
}
