/*
 * Where HotSpot keeps things. It describes its own structures in tables (VMStructs), which it fills
 * in as it starts. So the names in them are found in the file, once, and each process gives its own
 * numbers: no process can mislead viewer about another.
 */
#pragma once

#include "engine/runtimes/runtime.h"

/* Each is a member's offset, a type's size, or the address of a static member. */
enum field {
    VM_MAJOR_VERSION,
    CALL_STUB_RETURN,
    CODE_HEAPS,
    CODE_LOW_BOUND,
    CODE_HIGH_BOUND,
    INTERPRETER_QUEUE,
    QUEUE_BUFFER,
    QUEUE_LIMIT,
    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_LOW,
    SPACE_HIGH,
    BLOCK_HEADER_SIZE,
    BLOCK_USED,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_SIZE,
    BLOB_FRAME_COMPLETE,
    BLOB_DATA_OFFSET,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_STUB_OFFSET,
    NMETHOD_ORIGINAL_PC,
    NMETHOD_PCS_OFFSET,
    PC_DESC_SIZE,
    PC_DESC_PC,
    PC_DESC_SCOPE,
    METHOD_CONST,
    METHOD_INTERPRETER_ENTRY,
    CONST_METHOD_SIZE,
    CONST_METHOD_WORDS,
    CONST_METHOD_POOL,
    CONST_METHOD_FLAGS,
    CONST_METHOD_CODE_SIZE,
    CONST_METHOD_NAME,
    CONST_METHOD_SIGNATURE,
    POOL_SIZE,
    POOL_HOLDER,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,

    /* Only some versions have the rest. */
    FIRST_OPTIONAL_FIELD,
    BLOB_CODE_BEGIN = FIRST_OPTIONAL_FIELD,
    BLOB_CODE_OFFSET,
    BLOB_MUTABLE_DATA,
    BLOB_MUTABLE_SIZE,
    BLOB_RELOCATION_SIZE,
    NMETHOD_VERIFIED_ENTRY,
    NMETHOD_VERIFIED_OFFSET,
    NMETHOD_DEOPT_BEGIN,
    NMETHOD_DEOPT_OFFSET,
    NMETHOD_HANDLE_DEOPT_BEGIN,
    NMETHOD_HANDLE_DEOPT_OFFSET,
    NMETHOD_SCOPES_BEGIN,
    NMETHOD_SCOPES_OFFSET,
    NMETHOD_METADATA_OFFSET,
    NMETHOD_DEPENDENCIES_OFFSET,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_IMMUTABLE_SIZE,
    POOL_SOURCE_FILE,
    CLASS_SOURCE_FILE,
    FLAG_TABLE,
    FLAG_COUNT,
    FLAG_SIZE,
    FLAG_NAME,
    FLAG_ADDRESS,
    PERF_DATA,
    FIELD_COUNT,
};

struct layout {
    uint64_t at[FIELD_COUNT];
    bool has[FIELD_COUNT];
    unsigned version;          /* 17 for JDK 17 */
    bool keeps_frame_pointers; /* it runs with -XX:+PreserveFramePointer */
};

/* What one libjvm.so says about the tables. */
struct jvm_build;

/* NULL, with an error, for a JVM that cannot be read. */
struct jvm_build *jvm_build_new(const struct elf_file *file, struct error *error);
void jvm_build_free(struct jvm_build *build);

/* Reads a process's tables. If it fails without an error, the JVM has yet to start. */
bool layout_read(struct layout *layout, const struct jvm_build *build, uint64_t bias,
                 struct memory *memory, struct error *error);
