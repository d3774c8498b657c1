/* Walks PHP's chain of zend_execute_data; see engine/model/walk.h. */
#pragma once

#include "engine/model/walk.h"

struct php_settings {
    uint64_t current_frame; /* the address of executor_globals.current_execute_data */
    uint64_t is_collecting; /* that of gc_globals.gc_active, or 0 */
    uint64_t code_offset;   /* of struct php_code in a zend_op_array */
    uint64_t instruction_register;
};

/* The result is one word that says whether the collector runs, and then these, innermost first. */
struct php_frame {
    uint64_t name, class_name, file; /* zend_strings, or 0 */
    uint64_t identity;               /* see php_identity() */
    uint32_t first_line, line : 30;
    uint32_t is_first_of_call : 1; /* execute_ex() was called for it */
    uint32_t is_outermost : 1;
};

enum {
    PHP_FRAME_WORDS = sizeof(struct php_frame) / sizeof(uint64_t),
    PHP_STRING_HASH = 8,
    PHP_STRING_LENGTH = 16,
    PHP_STRING_CHARACTERS = 24,
    PHP_TAIL_WORDS = 4,
    PHP_CLASS_NAME = 8,
    PHP_INSTRUCTION_SIZE = 32,
    PHP_INSTRUCTION_LINE = 24,
    PHP_LARGEST_CODE = 16 << 20,
    PHP_INTERNAL_FUNCTION = 1,
    PHP_CALL_TOP = 1 << 17,
};

/* The parts of PHP's structures that are the same in all versions. */
struct php_execute_data {
    uint64_t instruction, call, return_value, function, object;
    uint32_t call_info, argument_count;
    uint64_t caller;
};

struct php_function {
    uint8_t type, flags[7];
    uint64_t name, scope;
};

struct php_code {
    uint64_t instructions, unused[7], file;
    uint32_t first_line, last_line;
};

enum { PHP_NEXT_FRAME, PHP_IS_COLLECTING }; /* in the walk's state */

static inline uint64_t php_mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ sum >> 29) * 0x9e3779b97f4a7c15;
    return sum + word;
}

/* It outlasts the three strings, and can check them. The first three arguments are their hashes. */
static inline uint64_t php_identity(uint64_t name, uint64_t class_name, uint64_t file,
                                    uint32_t first_line)
{
    return php_mix(php_mix(php_mix(name, class_name), file), first_line);
}

/* PHP keeps hashes for classes and files. A function's name gets one from its last characters. */
static inline uint64_t php_hash_tail(uint64_t length, const uint64_t tail[PHP_TAIL_WORDS])
{
    uint64_t hash = length;
    for (unsigned i = 0; i < PHP_TAIL_WORDS; i++)
        hash = php_mix(hash, tail[i]);
    return hash;
}

static inline uint64_t php_word(struct walk *walk, uint64_t object, uint64_t offset)
{
    uint64_t word;
    return object && walk_read(walk, object + offset, &word, sizeof word) ? word : 0;
}

static inline uint64_t php_hash_name(struct walk *walk, uint64_t name)
{
    uint64_t tail[PHP_TAIL_WORDS] = {0};
    uint64_t length = php_word(walk, name, PHP_STRING_LENGTH);
    uint64_t size = length < sizeof tail ? length : sizeof tail;
    if (size)
        walk_read(walk, name + PHP_STRING_CHARACTERS + length - size, tail, (uint32_t)size);
    return php_hash_tail(length, tail);
}

/* The "file" of code from eval() or php -r has no hash. Its address and its end stand for one. */
static inline uint64_t php_hash_file(struct walk *walk, uint64_t file)
{
    return php_word(walk, file, PHP_STRING_HASH) ?: php_mix(file, php_hash_name(walk, file));
}

/* 0 unless the instruction is one of the function's. */
static inline uint32_t php_line(struct walk *walk, const struct php_code *code,
                                uint64_t instruction)
{
    uint64_t offset = instruction - code->instructions;
    if (offset >= PHP_LARGEST_CODE || offset % PHP_INSTRUCTION_SIZE)
        return 0;
    uint32_t line = (uint32_t)php_word(walk, instruction, PHP_INSTRUCTION_LINE);
    return line >= code->first_line && line <= code->last_line ? line : 0;
}

static inline bool php_start(struct walk *walk)
{
    const struct php_settings *settings = (const void *)walk->settings.words;
    walk->state[PHP_NEXT_FRAME] = php_word(walk, settings->current_frame, 0);
    walk->state[PHP_IS_COLLECTING] = (uint8_t)php_word(walk, settings->is_collecting, 0);
    return walk->state[PHP_NEXT_FRAME] && walk_add(walk, walk->state[PHP_IS_COLLECTING]);
}

/* The interpreter keeps its place in a register, and writes it to the frame only for a call. */
static inline bool php_add_code(struct walk *walk, const struct php_execute_data *data,
                                struct php_frame *frame)
{
    const struct php_settings *settings = (const void *)walk->settings.words;
    struct php_code code;
    if (!walk_read(walk, data->function + settings->code_offset, &code, sizeof code))
        return false;
    uint64_t in_register = walk->registers[settings->instruction_register %
                                           (sizeof walk->registers / sizeof *walk->registers)];
    uint32_t line = walk->count == 1 ? php_line(walk, &code, in_register) : 0;
    frame->line = (line ?: php_line(walk, &code, data->instruction)) & 0x3fffffff;
    frame->file = code.file;
    frame->first_line = code.first_line;
    frame->is_first_of_call = (data->call_info & PHP_CALL_TOP) != 0;
    return true;
}

static inline bool php_step(struct walk *walk)
{
    struct php_execute_data data;
    struct php_function function = {0};
    if (!walk_read(walk, walk->state[PHP_NEXT_FRAME], &data, sizeof data) ||
        (data.function && !walk_read(walk, data.function, &function, sizeof function)))
        return false;
    walk->state[PHP_NEXT_FRAME] = data.caller;
    /* Generators and fibers link their frames through some that run nothing. */
    bool is_internal = function.type == PHP_INTERNAL_FUNCTION;
    if (!data.function || (is_internal && !function.name))
        return data.caller;

    union {
        struct php_frame frame;
        uint64_t words[PHP_FRAME_WORDS];
    } added = {.frame = {.name = function.name, .is_outermost = !data.caller}};
    struct php_frame *frame = &added.frame;
    if (!is_internal && !php_add_code(walk, &data, frame))
        return false;
    frame->class_name = function.name ? php_word(walk, function.scope, PHP_CLASS_NAME) : 0;
    frame->identity = php_identity(php_hash_name(walk, frame->name),
                                   php_word(walk, frame->class_name, PHP_STRING_HASH),
                                   php_hash_file(walk, frame->file), frame->first_line);
    bool has_room = true;
    for (unsigned i = 0; i < PHP_FRAME_WORDS; i++)
        has_room = walk_add(walk, added.words[i]);
    /* The callers tell whether it is the collector that runs, or a destructor for it. */
    return has_room && data.caller && (walk->wants_callers || walk->state[PHP_IS_COLLECTING]);
}
