#include "engine/runtimes/hotspot/layout.h"

#include <string.h>

#define REMEDY "use HotSpot from JDK 11 to 25, or run `jcmd PID Compiler.perfmap`"
#define POINTER_FLAG "PreserveFramePointer"

enum {
    OLDEST_VERSION = 11,
    LARGEST_STRINGS = 16 << 20,
    MOST_PLACES = 256, /* of one name */
    LARGEST_ENTRY = 128,
    MOST_ENTRIES = 4096,
    ENTRIES_AT_ONCE = 128,
};

/* A field has several rows where it has moved. A row without a member is for the type's size. */
static const struct {
    enum field field;
    const char *type, *member;
} rows[] = {
    {VM_MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version"},
    {CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address"},
    {CODE_HEAPS, "CodeCache", "_heaps"},
    {CODE_LOW_BOUND, "CodeCache", "_low_bound"},
    {CODE_HIGH_BOUND, "CodeCache", "_high_bound"},
    {INTERPRETER_QUEUE, "AbstractInterpreter", "_code"},
    {QUEUE_BUFFER, "StubQueue", "_stub_buffer"},
    {QUEUE_LIMIT, "StubQueue", "_buffer_limit"},
    {ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {ARRAY_LENGTH, "GenericGrowableArray", "_len"},
    {ARRAY_DATA, "GrowableArray<int>", "_data"},
    {HEAP_MEMORY, "CodeHeap", "_memory"},
    {HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size"},
    {SPACE_LOW, "VirtualSpace", "_low_boundary"},
    {SPACE_HIGH, "VirtualSpace", "_high_boundary"},
    {BLOCK_HEADER_SIZE, "HeapBlock", NULL},
    {BLOCK_USED, "HeapBlock::Header", "_used"},
    {BLOB_NAME, "CodeBlob", "_name"},
    {BLOB_SIZE, "CodeBlob", "_size"},
    {BLOB_FRAME_SIZE, "CodeBlob", "_frame_size"},
    {BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {BLOB_DATA_OFFSET, "CodeBlob", "_data_offset"},
    {BLOB_CODE_BEGIN, "CodeBlob", "_code_begin"},
    {BLOB_CODE_OFFSET, "CodeBlob", "_code_offset"},
    {BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data"},
    {BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size"},
    {BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size"},
    {NMETHOD_METHOD, "nmethod", "_method"},
    {NMETHOD_METHOD, "CompiledMethod", "_method"},
    {NMETHOD_COMPILE_ID, "nmethod", "_compile_id"},
    {NMETHOD_STUB_OFFSET, "nmethod", "_stub_offset"},
    {NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset"},
    {NMETHOD_PCS_OFFSET, "nmethod", "_scopes_pcs_offset"},
    {NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_point"},
    {NMETHOD_VERIFIED_OFFSET, "nmethod", "_verified_entry_offset"},
    {NMETHOD_DEOPT_BEGIN, "CompiledMethod", "_deopt_handler_begin"},
    {NMETHOD_DEOPT_OFFSET, "nmethod", "_deopt_handler_offset"},
    {NMETHOD_DEOPT_OFFSET, "nmethod", "_deopt_handler_entry_offset"},
    {NMETHOD_HANDLE_DEOPT_BEGIN, "CompiledMethod", "_deopt_mh_handler_begin"},
    {NMETHOD_HANDLE_DEOPT_OFFSET, "nmethod", "_deopt_mh_handler_offset"},
    {NMETHOD_SCOPES_BEGIN, "CompiledMethod", "_scopes_data_begin"},
    {NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset"},
    {NMETHOD_METADATA_OFFSET, "nmethod", "_metadata_offset"},
    {NMETHOD_DEPENDENCIES_OFFSET, "nmethod", "_dependencies_offset"},
    {NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data"},
    {NMETHOD_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size"},
    {PC_DESC_SIZE, "PcDesc", NULL},
    {PC_DESC_PC, "PcDesc", "_pc_offset"},
    {PC_DESC_SCOPE, "PcDesc", "_scope_decode_offset"},
    {METHOD_CONST, "Method", "_constMethod"},
    {METHOD_INTERPRETER_ENTRY, "Method", "_i2i_entry"},
    {CONST_METHOD_SIZE, "ConstMethod", NULL},
    {CONST_METHOD_WORDS, "ConstMethod", "_constMethod_size"},
    {CONST_METHOD_POOL, "ConstMethod", "_constants"},
    {CONST_METHOD_FLAGS, "ConstMethod", "_flags"},
    {CONST_METHOD_FLAGS, "ConstMethod", "_flags._flags"},
    {CONST_METHOD_CODE_SIZE, "ConstMethod", "_code_size"},
    {CONST_METHOD_NAME, "ConstMethod", "_name_index"},
    {CONST_METHOD_SIGNATURE, "ConstMethod", "_signature_index"},
    {POOL_SIZE, "ConstantPool", NULL},
    {POOL_HOLDER, "ConstantPool", "_pool_holder"},
    {POOL_SOURCE_FILE, "ConstantPool", "_source_file_name_index"},
    {CLASS_SOURCE_FILE, "InstanceKlass", "_source_file_name_index"},
    {CLASS_NAME, "Klass", "_name"},
    {SYMBOL_LENGTH, "Symbol", "_length"},
    {SYMBOL_BODY, "Symbol", "_body"},
    {FLAG_TABLE, "JVMFlag", "flags"},
    {FLAG_COUNT, "JVMFlag", "numFlags"},
    {FLAG_SIZE, "JVMFlag", NULL},
    {FLAG_NAME, "JVMFlag", "_name"},
    {FLAG_ADDRESS, "JVMFlag", "_addr"},
    {PERF_DATA, "PerfMemory", "_start"},
};

/* The variables that say where a table is, and where its entries have what. */
enum column { TABLE, STRIDE, TYPE_NAME, NUMBER, MEMBER_NAME, IS_STATIC, ADDRESS, COLUMN_COUNT };
enum table_kind { MEMBERS, TYPES, TABLE_COUNT };

static const char *const variable_names[TABLE_COUNT][COLUMN_COUNT] = {
    [MEMBERS] = {"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",
                 "gHotSpotVMStructEntryTypeNameOffset", "gHotSpotVMStructEntryOffsetOffset",
                 "gHotSpotVMStructEntryFieldNameOffset", "gHotSpotVMStructEntryIsStaticOffset",
                 "gHotSpotVMStructEntryAddressOffset"},
    [TYPES] = {"gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride",
               "gHotSpotVMTypeEntryTypeNameOffset", "gHotSpotVMTypeEntrySizeOffset"},
};

struct jvm_build {
    uint64_t variables[TABLE_COUNT][COLUMN_COUNT];
    GHashTable *names; /* from an address in the file to the string of ours that is there */
};

/* The linker may have made a name the end of a longer one, or have kept several copies. */
static void find_name(struct jvm_build *build, GBytes *strings, uint64_t address, const char *name)
{
    size_t size, length = strlen(name) + 1;
    const char *start = g_bytes_get_data(strings, &size), *at = start;
    for (size_t i = 0; i < MOST_PLACES; i++, at += length) {
        at = memmem(at, size - (size_t)(at - start), name, length);
        if (!at)
            return;
        g_hash_table_insert(build->names, GSIZE_TO_POINTER(address + (size_t)(at - start)),
                            (char *)name);
    }
}

static bool find_names(struct jvm_build *build, const struct elf_file *file)
{
    Elf64_Shdr section;
    size_t index = elf_file_section_named(file, ".rodata", &section);
    g_autoptr(GBytes) strings =
        index && section.sh_size <= LARGEST_STRINGS ? elf_file_contents(file, index) : NULL;
    if (!strings)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (i == 0 || strcmp(rows[i].type, rows[i - 1].type) != 0)
            find_name(build, strings, section.sh_addr, rows[i].type);
        if (rows[i].member)
            find_name(build, strings, section.sh_addr, rows[i].member);
    }
    find_name(build, strings, section.sh_addr, POINTER_FLAG);
    return true;
}

static bool find_variables(struct jvm_build *build, const struct elf_file *file)
{
    struct exports *exports =
        exports_read(file, SHT_DYNSYM, (const char *const[]){"gHotSpotVM", NULL});
    bool has_all = true;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; i < COLUMN_COUNT && variable_names[table][i]; i++) {
            const struct exported *variable = exports_find(exports, variable_names[table][i]);
            build->variables[table][i] = variable ? variable->address : 0;
            has_all &= variable != NULL;
        }
    }
    exports_free(exports);
    return has_all;
}

struct jvm_build *jvm_build_new(const struct elf_file *file, struct error *error)
{
    struct jvm_build *build = g_new0(struct jvm_build, 1);
    build->names = g_hash_table_new(NULL, NULL);
    if (find_variables(build, file) && find_names(build, file))
        return build;
    jvm_build_free(build);
    error_set(error, "this libjvm.so does not describe its structures as HotSpot does");
    error_remedy(error, REMEDY);
    return NULL;
}

void jvm_build_free(struct jvm_build *build)
{
    g_hash_table_unref(build->names);
    g_free(build);
}

struct reading {
    struct layout *layout;
    const struct jvm_build *build;
    uint64_t bias;
    struct memory *memory;
};

/* NULL unless it is one of the names that were sought. */
static const char *name_at(const struct reading *reading, uint64_t address)
{
    return g_hash_table_lookup(reading->build->names, GSIZE_TO_POINTER(address - reading->bias));
}

static void take_entry(const struct reading *reading, const uint64_t *columns, uint64_t entry,
                       const char *type, bool has_member)
{
    struct memory *memory = reading->memory;
    const char *member =
        has_member ? name_at(reading, memory_u64(memory, entry + columns[MEMBER_NAME])) : NULL;
    if (has_member && !member)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (g_strcmp0(rows[i].member, member) != 0 || strcmp(rows[i].type, type) != 0)
            continue;
        bool is_static = has_member && memory_u32(memory, entry + columns[IS_STATIC]);
        reading->layout->at[rows[i].field] =
            memory_u64(memory, entry + columns[is_static ? ADDRESS : NUMBER]);
        reading->layout->has[rows[i].field] = true;
    }
}

/* One large read costs much less than many small ones, which then find their bytes at hand. */
static void read_ahead(struct memory *memory, uint64_t table, size_t index, uint64_t stride)
{
    if (index % ENTRIES_AT_ONCE == 0)
        g_free(memory_copy(memory, table + index * stride, ENTRIES_AT_ONCE * stride));
}

/* False unless it reaches the table's end. */
static bool read_table(const struct reading *reading, enum table_kind kind)
{
    struct memory *memory = reading->memory;
    uint64_t columns[COLUMN_COUNT] = {0};
    for (size_t i = 0; i < COLUMN_COUNT && variable_names[kind][i]; i++)
        columns[i] = memory_u64(memory, reading->bias + reading->build->variables[kind][i]);
    uint64_t stride = columns[STRIDE];
    for (size_t i = 0; stride && stride <= LARGEST_ENTRY && i < MOST_ENTRIES; i++) {
        uint64_t entry = columns[TABLE] + i * stride, name;
        read_ahead(memory, columns[TABLE], i, stride);
        if (!memory_read(memory, entry + columns[TYPE_NAME], &name, sizeof name))
            return false;
        if (!name)
            return true;
        const char *type = name_at(reading, name);
        if (type)
            take_entry(reading, columns, entry, type, kind == MEMBERS);
    }
    return false;
}

static bool is_flag_set(const struct reading *reading, const char *name)
{
    struct memory *memory = reading->memory;
    const uint64_t *at = reading->layout->at;
    uint64_t table = memory_u64(memory, at[FLAG_TABLE]), stride = at[FLAG_SIZE];
    uint64_t count = stride <= LARGEST_ENTRY ? memory_u64(memory, at[FLAG_COUNT]) : 0;
    for (size_t i = 0; i < MIN(count, MOST_ENTRIES); i++) {
        uint64_t entry = table + i * stride;
        read_ahead(memory, table, i, stride);
        if (g_strcmp0(name_at(reading, memory_u64(memory, entry + at[FLAG_NAME])), name) == 0)
            return memory_u8(memory, memory_u64(memory, entry + at[FLAG_ADDRESS]));
    }
    return false;
}

static bool is_complete(const struct layout *layout)
{
    const bool *has = layout->has;
    for (size_t i = 0; i < FIRST_OPTIONAL_FIELD; i++)
        if (!has[i])
            return false;
    bool has_addresses = has[BLOB_CODE_BEGIN] && has[NMETHOD_VERIFIED_ENTRY] &&
                         has[NMETHOD_SCOPES_BEGIN] && has[NMETHOD_DEPENDENCIES_OFFSET];
    bool has_offsets = has[BLOB_CODE_OFFSET] && has[NMETHOD_VERIFIED_OFFSET] &&
                       has[NMETHOD_SCOPES_OFFSET] && has[NMETHOD_IMMUTABLE_SIZE];
    bool has_metadata =
        has[NMETHOD_METADATA_OFFSET] ||
        (has[BLOB_MUTABLE_DATA] && has[BLOB_MUTABLE_SIZE] && has[BLOB_RELOCATION_SIZE]);
    return (has[NMETHOD_IMMUTABLE_DATA] ? has_offsets : has_addresses) && has_metadata;
}

bool layout_read(struct layout *layout, const struct jvm_build *build, uint64_t bias,
                 struct memory *memory, struct error *error)
{
    *layout = (struct layout){0};
    const struct reading reading = {layout, build, bias, memory};
    /* The types' table is described last, so by then both are filled in. */
    if (!read_table(&reading, TYPES) || !read_table(&reading, MEMBERS))
        return false;
    layout->version = memory_u32(memory, layout->at[VM_MAJOR_VERSION]);
    if (!is_complete(layout) || (layout->version && layout->version < OLDEST_VERSION)) {
        error_set(error, "this version of HotSpot keeps its code in a way that is not known");
        return error_remedy(error, REMEDY);
    }
    layout->keeps_frame_pointers = is_flag_set(&reading, POINTER_FLAG);
    return layout->version != 0;
}
