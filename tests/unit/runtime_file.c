#include "engine/runtimes/runtime_file.h"
#include "tests/support/testing.h"

TEST(a_mapping_of_part_of_the_code_gives_a_bias_only_on_request)
{
    Elf64_Phdr code = {.p_type = PT_LOAD,
                       .p_flags = PF_X,
                       .p_offset = 0x1100,
                       .p_vaddr = 0x2100,
                       .p_filesz = 0x7000};
    struct elf_file elf = {.segments = &code, .segment_count = 1};
    const struct runtime_file file = {.elf = &elf};
    const struct mapping whole = {.start = 0x52000, .end = 0x5a000, .offset = 0x1000},
                         part = {.start = 0x14000, .end = 0x16000, .offset = 0x3000};
    uint64_t bias;
    require(runtime_file_bias(&file, &whole, false, &bias) && bias == 0x50000);
    require(!runtime_file_bias(&file, &part, false, &bias));
    require(runtime_file_bias(&file, &part, true, &bias) && bias == 0x10000);
}
