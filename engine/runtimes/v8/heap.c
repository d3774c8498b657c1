#include "engine/runtimes/v8/heap.h"

enum {
    ARRAY_LENGTH = 8,
    ARRAY_DATA = 16,
    WEAK_BIT = 2,
    LARGEST_BYTES = 256 * 1024,
    LONGEST_STRING = 1024,
    MOST_PIECES = 256,
};

/* A string's type is a set of bits. */
enum {
    FIRST_OTHER_TYPE = 128,
    SHAPE_MASK = 7,
    SHAPE_SEQUENTIAL = 0,
    SHAPE_CONS = 1,
    SHAPE_EXTERNAL = 2,
    SHAPE_SLICED = 3,
    SHAPE_THIN = 5,
    ONE_BYTE_BIT = 8,
    UNCACHED_BIT = 16,
};

enum { STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24, RESOURCE_DATA = 8 };

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return v8_is_object(object) ? memory_u64(heap->memory, object - 1 + offset) : 0;
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint32_t index)
{
    if (index >= (int64_t)v8_integer(v8_field(heap, array, ARRAY_LENGTH)))
        return 0;
    return v8_field(heap, array, ARRAY_DATA + (uint64_t)index * V8_WORD) & ~(uint64_t)WEAK_BIT;
}

uint32_t v8_type_in_map(const struct v8_heap *heap, uint64_t map)
{
    /* The map of a map is its own map. */
    uint64_t meta = v8_field(heap, map, 0);
    uint16_t type;
    if (!meta || v8_field(heap, meta, 0) != meta ||
        !memory_read(heap->memory, map - 1 + heap->build->map_type, &type, sizeof type))
        return V8_NO_TYPE;
    return type;
}

uint32_t v8_type(const struct v8_heap *heap, uint64_t object)
{
    return v8_type_in_map(heap, v8_field(heap, object, 0));
}

uint8_t *v8_bytes(const struct v8_heap *heap, uint64_t array, size_t *size)
{
    uint64_t word = v8_field(heap, array, ARRAY_LENGTH);
    int32_t length = v8_integer(word);
    uint8_t *bytes = (uint32_t)word == 0 && length > 0 && length <= LARGEST_BYTES
                         ? memory_copy(heap->memory, array - 1 + ARRAY_DATA, (size_t)length)
                         : NULL;
    *size = bytes ? (size_t)length : 0;
    return bytes;
}

int32_t v8_string_length(const struct v8_heap *heap, uint64_t string)
{
    int32_t length;
    if (v8_type(heap, string) >= FIRST_OTHER_TYPE ||
        !memory_read(heap->memory, string - 1 + STRING_LENGTH, &length, sizeof length))
        return -1;
    return MAX(length, -1);
}

/* A range of a string, and where it goes. */
struct piece {
    uint64_t string;
    uint32_t start, count;
    uint16_t *to;
};

static bool read_flat(const struct v8_heap *heap, const struct piece *piece, uint32_t type)
{
    uint64_t data = piece->string - 1 + STRING_FIRST;
    if ((type & SHAPE_MASK) == SHAPE_EXTERNAL)
        data = type & UNCACHED_BIT
                   ? memory_u64(heap->memory, memory_u64(heap->memory, data) + RESOURCE_DATA)
                   : v8_field(heap, piece->string, STRING_SECOND);
    if (!(type & ONE_BYTE_BIT))
        return memory_read(heap->memory, data + piece->start * sizeof *piece->to, piece->to,
                           piece->count * sizeof *piece->to);
    const uint8_t *narrow = (uint8_t *)piece->to;
    if (!memory_read(heap->memory, data + piece->start, piece->to, piece->count))
        return false;
    for (size_t i = piece->count; i-- > 0;)
        piece->to[i] = narrow[i];
    return true;
}

/* Leaves in `piece` what the first half of a cons string has of it, and returns the rest. */
static struct piece split_piece(const struct v8_heap *heap, struct piece *piece)
{
    uint64_t first = v8_field(heap, piece->string, STRING_FIRST);
    uint32_t length = (uint32_t)v8_string_length(heap, first);
    uint32_t skipped = MIN(length, piece->start), count = MIN(length - skipped, piece->count);
    struct piece rest = {v8_field(heap, piece->string, STRING_SECOND), piece->start - skipped,
                         piece->count - count, piece->to + count};
    piece->string = first;
    piece->count = count;
    return rest;
}

bool v8_string_read(const struct v8_heap *heap, uint64_t string, uint32_t start, uint32_t count,
                    uint16_t *to)
{
    struct piece pieces[MOST_PIECES + 1];
    size_t left = 1;
    pieces[0] = (struct piece){string, start, count, to};
    for (size_t steps = 0; left && steps < MOST_PIECES; steps++) {
        struct piece *piece = &pieces[left - 1];
        if (!piece->count) {
            left--;
            continue;
        }
        if ((int64_t)piece->start + piece->count > v8_string_length(heap, piece->string))
            return false;
        uint32_t type = v8_type(heap, piece->string), shape = type & SHAPE_MASK;
        if (shape == SHAPE_CONS) {
            pieces[left++] = split_piece(heap, piece);
        } else if (shape == SHAPE_SLICED || shape == SHAPE_THIN) {
            if (shape == SHAPE_SLICED)
                piece->start += (uint32_t)v8_integer(v8_field(heap, piece->string, STRING_SECOND));
            piece->string = v8_field(heap, piece->string, STRING_FIRST);
        } else if ((shape == SHAPE_SEQUENTIAL || shape == SHAPE_EXTERNAL) &&
                   read_flat(heap, piece, type)) {
            left--;
        } else {
            return false;
        }
    }
    return !left;
}

char *v8_string(const struct v8_heap *heap, uint64_t string)
{
    uint16_t units[LONGEST_STRING];
    int32_t length = v8_string_length(heap, string);
    length = MIN(length, LONGEST_STRING);
    if (length < 0 || !v8_string_read(heap, string, 0, (uint32_t)length, units))
        return NULL;
    glong used; /* asking for it allows half a pair at the end */
    return g_utf16_to_utf8(units, length, &used, NULL, NULL);
}
