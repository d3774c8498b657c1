#include "engine/runtimes/v8/build.h"

#include <string.h>

#define VERSION_SYMBOL "_ZN2v88internal7Version6major_E"

enum { OLDEST_VERSION = 10, NEWEST_VERSION = 14 }; /* those of Node 18 and 26 */
enum { LARGEST_CONSTANT = 4096, SMALLEST_BUILTINS = 256 * 1024, LARGEST_INDEX = 16 << 20 };

struct constant {
    size_t member;
    bool is_optional;
    const char *names[3]; /* each version has one of them */
};

#define MEMBER(name) offsetof(struct v8_build, name)

static const struct constant constants[] = {
    {MEMBER(map_type), false, {"class_Map__instance_type__uint16_t"}},
    {MEMBER(first_function_type), false, {"type_JSFunction__JS_FUNCTION_TYPE"}},
    {MEMBER(last_function_type), true, {"LastJSFunctionType"}},
    {MEMBER(shared_type), false, {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"}},
    {MEMBER(scope_type), false, {"type_ScopeInfo__SCOPE_INFO_TYPE"}},
    {MEMBER(script_type), false, {"type_Script__SCRIPT_TYPE"}},
    {MEMBER(bytecode_type), false, {"type_BytecodeArray__BYTECODE_ARRAY_TYPE"}},
    {MEMBER(code_type), false, {"type_Code__CODE_TYPE"}},
    {MEMBER(stream_type),
     false,
     {"type_InstructionStream__INSTRUCTION_STREAM_TYPE", "type_Code__CODE_TYPE"}},
    {MEMBER(wrapper_type),
     true,
     {"type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"}},
    {MEMBER(function_shared), false, {"class_JSFunction__shared__SharedFunctionInfo"}},
    {MEMBER(shared_name),
     false,
     {"class_SharedFunctionInfo__name_or_scope_info__Object",
      "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
      "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"}},
    {MEMBER(shared_flags), false, {"class_SharedFunctionInfo__flags__int"}},
    {MEMBER(scope_local_count), false, {"scopeinfo_idx_ncontextlocals"}},
    {MEMBER(scope_first_local), false, {"scopeinfo_idx_first_vars"}},
    {MEMBER(bytecode_data), false, {"class_BytecodeArray__data__uintptr_t"}},
    {MEMBER(code_flags), true, {"class_Code__flags__uint32_t"}},
    {MEMBER(code_size), true, {"class_Code__instruction_size__int"}},
    {MEMBER(code_header_size), true, {"class_Code__instruction_start__uintptr_t"}},
    {MEMBER(baseline_kind), false, {"CodeKindBaseline"}},
    {MEMBER(deoptimization_literals), true, {"DeoptimizationDataLiteralArrayIndex"}},
    {MEMBER(deoptimization_inlinings), true, {"DeoptimizationDataInliningPositionsIndex"}},
    {MEMBER(wasm_frame), false, {"frametype_WasmFrame"}},
    {MEMBER(regexp_frame), true, {"frametype_IrregexpFrame"}},
};

static bool read_number(const struct elf_file *file, const struct exports *exports,
                        const char *symbol, uint32_t *value)
{
    const struct exported *found = exports_find(exports, symbol);
    uint32_t number;
    if (!found || !exports_read_data(file, found->address, &number, sizeof number) ||
        number > LARGEST_CONSTANT)
        return false;
    *value = number;
    return true;
}

/* Returns the name of a constant that is missing, or NULL. */
static const char *read_constants(const struct elf_file *file, const struct exports *exports,
                                  struct v8_build *build)
{
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        const struct constant *constant = &constants[i];
        uint32_t *value = G_STRUCT_MEMBER_P(build, constant->member);
        bool is_found = false;
        for (size_t j = 0; !is_found && j < G_N_ELEMENTS(constant->names) && constant->names[j];
             j++) {
            g_autofree char *symbol = g_strconcat("v8dbg_", constant->names[j], NULL);
            is_found = read_number(file, exports, symbol, value);
        }
        if (!is_found && !constant->is_optional)
            return constant->names[0];
    }
    return NULL;
}

/* What the constants leave out, in all versions or in some. */
static void add_unpublished(struct v8_build *build)
{
    /* Before version 12, the constructors of classes and arrays have the 14 types that follow. */
    build->last_function_type = build->last_function_type ?: build->first_function_type + 14;
    build->shared_script = build->shared_name + 16;
    build->bytecode_positions = build->version < 12 ? 32 : 24;
    build->code_deoptimization = build->version < 12 ? 16 : 8;
    build->code_positions = build->code_deoptimization + 8;
    build->code_flags = build->code_flags ?: 48;
    build->code_size = build->code_size ?: 56;
    build->deoptimization_literals = build->deoptimization_literals ?: 2;
    build->deoptimization_inlinings = build->deoptimization_inlinings ?: 7;
    build->deoptimization_exits = build->version == 13 ? build->deoptimization_inlinings + 4 : 0;
}

/*
 * A stripped file has no symbol for the builtins. But they are the only large part of the text
 * without unwind information, so they lie in the widest gap of the index to that.
 */
static bool find_builtins(const struct elf_file *file, struct v8_build *build)
{
    enum { HEADER_WORDS = 3, USUAL_ENCODINGS = 0x3b031b01, FDE_RANGE = 12 };
    Elf64_Shdr header, text;
    size_t section = elf_file_section_named(file, ".eh_frame_hdr", &header);
    if (!section || header.sh_size > LARGEST_INDEX || !elf_file_section_named(file, ".text", &text))
        return false;
    g_autoptr(GBytes) index = elf_file_contents(file, section);
    size_t size = 0;
    const int32_t *words = index ? g_bytes_get_data(index, &size) : NULL;
    if (size < HEADER_WORDS * sizeof *words || words[0] != USUAL_ENCODINGS)
        return false;
    uint64_t text_end = text.sh_addr + text.sh_size;
    /* Each entry is a function's start, and where its description is. */
    for (size_t i = HEADER_WORDS; i + 1 < size / sizeof *words; i += 2) {
        bool is_last = i + 3 >= size / sizeof *words;
        uint64_t start = header.sh_addr + (uint64_t)words[i];
        uint64_t next = is_last ? text_end : header.sh_addr + (uint64_t)words[i + 2];
        uint64_t widest = MAX(SMALLEST_BUILTINS, build->builtins_end - build->builtins_start);
        uint32_t length;
        next = MIN(next, text_end);
        if (start < text.sh_addr || next < start || next - start < widest ||
            !exports_read_data(file, header.sh_addr + (uint64_t)words[i + 1] + FDE_RANGE, &length,
                               sizeof length) ||
            length > next - start - widest)
            continue;
        build->builtins_start = start + length;
        build->builtins_end = next;
    }
    uint64_t left;
    return build->builtins_end &&
           elf_file_offset(file, build->builtins_start, &build->builtins_offset, &left);
}

/* Returns why the build cannot be read, or NULL. Free with g_free(). */
static char *read_build(const struct elf_file *file, const struct exports *exports,
                        struct v8_build *build)
{
    uint32_t pointer_size = 0;
    if (!read_number(file, exports, VERSION_SYMBOL, &build->version))
        return g_strdup("this V8 does not tell its version");
    if (build->version < OLDEST_VERSION || build->version > NEWEST_VERSION)
        return g_strdup_printf("this is V8 %u, and viewer knows the versions of Node 18 to 26",
                               build->version);
    const char *missing = read_constants(file, exports, build);
    if (missing || !read_number(file, exports, "v8dbg_TaggedSize", &pointer_size))
        return g_strdup_printf("this V8 lacks the symbol v8dbg_%s", missing ?: "TaggedSize");
    if (pointer_size != sizeof(uint64_t))
        return g_strdup("this V8 is built with pointer compression");
    add_unpublished(build);
    return find_builtins(file, build) ? NULL : g_strdup("this V8's builtins were not found");
}

void *v8_examine(const struct elf_file *file, struct error *error)
{
    static const char *const prefixes[] = {"v8dbg_", VERSION_SYMBOL, NULL};
    static const unsigned tables[] = {SHT_DYNSYM, SHT_SYMTAB};
    g_autofree char *obstacle = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        struct exports *exports = exports_read(file, tables[i], prefixes);
        struct v8_build build = {0};
        bool has_v8 =
            exports_find(exports, VERSION_SYMBOL) || exports_find(exports, "v8dbg_SmiTag");
        if (has_v8) {
            g_free(obstacle);
            obstacle = read_build(file, exports, &build);
        }
        exports_free(exports);
        if (has_v8 && !obstacle)
            return g_memdup2(&build, sizeof build);
    }
    if (obstacle) {
        error_set(error, "%s", obstacle);
        error_remedy(error, "start node with --perf-basic-prof, which names compiled functions");
    }
    return NULL;
}
