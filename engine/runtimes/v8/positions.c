#include "engine/runtimes/v8/positions.h"

#include "symbols/partition.h"

struct entry {
    uint64_t offset;
    struct v8_position position;
};

struct v8_position v8_position_unpack(uint64_t bits)
{
    enum { SCRIPT_BITS = 30, INLINING_BITS = 16 };
    bool is_in_cpp = bits & 1;
    return (struct v8_position){
        .in_script = is_in_cpp ? -1 : (int32_t)(bits >> 1 & ((1U << SCRIPT_BITS) - 1)) - 1,
        .inlining = (int32_t)(bits >> (1 + SCRIPT_BITS) & ((1U << INLINING_BITS) - 1)) - 1,
    };
}

/* Reads seven bits from each byte. The lowest bit of the result is the sign. */
static bool read_varint(const uint8_t *bytes, size_t size, size_t *at, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; *at < size && shift < 64; shift += 7) {
        uint8_t byte = bytes[(*at)++];
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

void v8_positions_add(GArray *positions, uint64_t offset, struct v8_position position)
{
    struct entry entry = {offset, position};
    g_array_append_val(positions, entry);
}

GArray *v8_positions_read(const struct v8_heap *heap, uint64_t table)
{
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(struct entry));
    size_t size, at = 0;
    g_autofree uint8_t *bytes = v8_bytes(heap, table, &size);
    uint64_t offset = 0, bits = 0, advance, change;
    unsigned flag_bits = heap->build->version >= 14 ? 2 : 1; /* such as that of a statement */
    while (read_varint(bytes, size, &at, &advance) && read_varint(bytes, size, &at, &change)) {
        offset += advance >> flag_bits;
        bits += change & 1 ? ~(change >> 1) : change >> 1;
        v8_positions_add(positions, offset, v8_position_unpack(bits));
    }
    return positions;
}

struct v8_position v8_positions_find(const GArray *positions, uint64_t offset)
{
    size_t before = PARTITION_POINT(i, positions->len,
                                    g_array_index(positions, struct entry, i).offset <= offset);
    return before ? g_array_index(positions, struct entry, before - 1).position
                  : (struct v8_position){-1, -1};
}
