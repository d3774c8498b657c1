/* What holds for every process that runs one file with V8 in it. */
#pragma once

#include "engine/base/error.h"
#include "symbols/exports.h"

/* Most of these come from the file's v8dbg_* constants. Offsets are from an object's start. */
struct v8_build {
    uint32_t version; /* the major one of V8 */

    uint32_t map_type;
    uint32_t first_function_type, last_function_type;
    uint32_t shared_type, scope_type, script_type, bytecode_type, code_type;
    uint32_t stream_type;  /* of the object that holds instructions */
    uint32_t wrapper_type; /* of a SharedFunctionInfoWrapper, or 0 */

    uint32_t function_shared;
    uint32_t shared_name, shared_script, shared_flags;
    uint32_t scope_local_count, scope_first_local; /* indexes of words after the map */
    uint32_t bytecode_data, bytecode_positions;

    uint32_t code_flags, code_size, code_deoptimization, code_positions;
    uint32_t code_header_size; /* where the Code object holds its instructions itself; else 0 */
    uint32_t baseline_kind;    /* the optimizing compilers' follow */
    uint32_t deoptimization_literals, deoptimization_inlinings; /* indexes */
    uint32_t deoptimization_exits; /* likewise; 0 where Maglev's code is not looked into */

    uint32_t wasm_frame, regexp_frame; /* types of frames; the second is 0 if there is none */

    /* Addresses in the file. The builtins are generated code that is embedded in its text. */
    uint64_t builtins_start, builtins_end;
    uint64_t builtins_offset; /* in the file */
};

/* See examine() in struct runtime_type. The result is a struct v8_build, for g_free(). */
void *v8_examine(const struct elf_file *file, struct error *error);
