#include "engine/runtimes/v8/maglev.h"

#include <string.h>

enum {
    STREAM_RELOCATIONS = 16,
    LARGEST_CODE = 256 * 1024,
    MOST_EXITS = 4096,
    DEEPEST_INLINING = 64,
    EXIT_WORDS = 3, /* in the deoptimization data; the last is the exit's offset */
    NEARBY = 48,
    LOOP_ALIGNMENT = 16,
};

/* An instruction whose place in the source is known. */
struct point {
    uint32_t end; /* its last byte */
    bool is_call;
    struct v8_position position;
};

struct search {
    const struct v8_code *code;
    const uint8_t *bytes;
    size_t size;
    struct v8_position exits[MOST_EXITS]; /* by their numbers */
    GHashTable *exit_at;                  /* from an offset in the code to one of those */
    GArray *points;
};

static int32_t int_at(const uint8_t *bytes)
{
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* A number of the relocations, which are written backwards. */
static int32_t int_before(const uint8_t *end)
{
    return (int32_t)GUINT32_SWAP_LE_BE((uint32_t)int_at(end - sizeof(int32_t)));
}

/*
 * Each exit has four relocations, of consecutive modes and at one pc: a position, an inlining, a
 * reason of one byte, and its number. Each is a mode, an advance of the pc, and the value.
 */
static void read_exits(const struct v8_heap *heap, struct search *search)
{
    enum { SIZE = 21, INLINING = 6, REASON = 12, NUMBER = 15, NEXT_MODE = 4, LONG_FORM = 3 };
    const struct v8_code *code = search->code;
    size_t size;
    g_autofree uint8_t *bytes =
        v8_bytes(heap, v8_field(heap, code->address, STREAM_RELOCATIONS), &size);
    for (; size >= SIZE; size--) {
        const uint8_t *at = bytes + size - 1;
        if ((*at & LONG_FORM) != LONG_FORM || at[-INLINING] != *at + NEXT_MODE ||
            at[-REASON] != *at + 2 * NEXT_MODE || at[-NUMBER] != *at + 3 * NEXT_MODE ||
            at[-INLINING - 1] || at[-REASON - 1] || at[-NUMBER - 1])
            continue;
        uint32_t number = (uint32_t)int_before(at - NUMBER - 1);
        if (number >= MOST_EXITS)
            continue;
        search->exits[number] =
            (struct v8_position){int_before(at - 1), int_before(at - INLINING - 1)};
        uint32_t index = heap->build->deoptimization_exits + (number + 1) * EXIT_WORDS - 1;
        int32_t offset = v8_integer(v8_element(heap, code->facts.data, index));
        if (offset > 0)
            g_hash_table_insert(search->exit_at, GINT_TO_POINTER(offset), &search->exits[number]);
    }
}

static void add_point(struct search *search, size_t after, bool is_call,
                      struct v8_position position)
{
    struct point point = {(uint32_t)after - 1, is_call, position};
    g_array_append_val(search->points, point);
}

#ifdef __x86_64__
enum { JUMP = 0xe9, JUMP_SIZE = 5, SHORT_JUMP = 0xeb, BRANCH_SIZE = 6 };

/* Where a conditional branch that ends before `after` leads, or 0. */
static size_t branch_target(const struct search *search, size_t after)
{
    if (after < BRANCH_SIZE || after > search->size)
        return 0;
    const uint8_t *at = search->bytes + after - BRANCH_SIZE;
    return at[0] == 0x0f && (at[1] & 0xf0) == 0x80 ? after + (size_t)int_at(at + 2) : 0;
}

/* The same for a jump that starts at `at`. */
static size_t jump_target(const struct search *search, size_t at, size_t *after)
{
    if (at + JUMP_SIZE > search->size)
        return 0;
    const uint8_t *bytes = search->bytes + at;
    *after = at + (*bytes == JUMP ? JUMP_SIZE : 2);
    if (*bytes == SHORT_JUMP)
        return *after + (size_t)(int8_t)bytes[1];
    return *bytes == JUMP ? *after + (size_t)int_at(bytes + 1) : 0;
}

static void add_checks(struct search *search)
{
    for (size_t after = BRANCH_SIZE; after <= search->size; after++) {
        size_t target = branch_target(search, after);
        const struct v8_position *position =
            target ? g_hash_table_lookup(search->exit_at, GSIZE_TO_POINTER(target)) : NULL;
        if (position)
            add_point(search, after, false, *position);
    }
}

/* A loop ends with a branch to a call that lies apart, and then with the jump to its start. */
static void add_loop_end(struct search *search, size_t call, struct v8_position position)
{
    size_t branch = 0, after;
    for (size_t at = call; !branch && at < call + NEARBY; at++) {
        size_t target = jump_target(search, at, &after);
        size_t apart = branch_target(search, target);
        branch = apart > target && call - apart < 2UL * NEARBY ? target : 0;
    }
    if (!branch)
        return;
    add_point(search, branch, false, position);
    for (size_t at = branch; at < branch + NEARBY; at++) {
        size_t start = jump_target(search, at, &after);
        if (start && start < branch && start % LOOP_ALIGNMENT == 0) {
            add_point(search, start + 1, false, position);
            add_point(search, after + 1, false, position);
            return;
        }
    }
}
#else
static void add_checks(struct search *search G_GNUC_UNUSED)
{
}

static void add_loop_end(struct search *search G_GNUC_UNUSED, size_t call G_GNUC_UNUSED,
                         struct v8_position position G_GNUC_UNUSED)
{
}
#endif

/* The table of safepoints follows the instructions. It gives the exit for each return address. */
static void add_calls(const struct v8_heap *heap, struct search *search)
{
    struct {
        uint32_t stack_slots, count, format, tagged_slots;
    } head;
    uint64_t table = search->code->facts.start + search->size;
    if (!memory_read(heap->memory, table, &head, sizeof head) || !(head.format & 1) ||
        head.count > MOST_EXITS)
        return;
    size_t registers_size = head.format >> 1 & 7, pc_size = head.format >> 4 & 7;
    size_t number_size = head.format >> 7 & 7;
    size_t entry_size = 2 * pc_size + number_size + 1 + registers_size;
    g_autofree uint8_t *entries =
        memory_copy(heap->memory, table + sizeof head, head.count * entry_size);
    for (size_t i = 0; entries && i < head.count; i++) {
        const uint8_t *entry = entries + i * entry_size;
        uint64_t after = 0, exit_after = 0; /* the second is one too high, so that 0 is none */
        memcpy(&after, entry, pc_size);
        memcpy(&exit_after, entry + pc_size + number_size, pc_size);
        const struct v8_position *position =
            g_hash_table_lookup(search->exit_at, GSIZE_TO_POINTER(exit_after - 1));
        if (position && after && after < search->size) {
            add_point(search, after, true, *position);
            add_loop_end(search, after, *position);
        }
    }
}

/* The innermost inlining that holds both, or -1. A call is inlined after those around it. */
static int32_t common_inlining(const struct v8_code *code, int32_t a, int32_t b)
{
    for (size_t steps = 0; a != b; steps++) {
        int32_t *inner = a > b ? &a : &b;
        if ((size_t)*inner >= code->inlining_count || steps == DEEPEST_INLINING)
            return -1;
        *inner = v8_position_unpack(code->inlinings[*inner].position).inlining;
    }
    return a;
}

static int compare_points(const void *a, const void *b)
{
    return (int)((const struct point *)a)->end - (int)((const struct point *)b)->end;
}

void v8_maglev_add_positions(const struct v8_heap *heap, struct v8_code *code)
{
    size_t size = code->facts.size;
    g_autofree uint8_t *bytes =
        size <= LARGEST_CODE ? memory_copy(heap->memory, code->facts.start, size) : NULL;
    if (!bytes)
        return;
    g_autoptr(GHashTable) exit_at = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    struct search search = {
        .code = code, .bytes = bytes, .size = size, .exit_at = exit_at, .points = points};
    read_exits(heap, &search);
    add_checks(&search);
    add_calls(heap, &search);
    g_array_sort(points, compare_points);
    for (size_t i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        int32_t own = point->position.inlining;
        int32_t next = i + 1 < points->len ? point[1].position.inlining : -1;
        v8_positions_add(code->positions, point->end,
                         point->is_call ? point->position : (struct v8_position){-1, own});
        if (i + 1 == points->len || point[1].end > point->end)
            v8_positions_add(code->positions, point->end + 1UL,
                             (struct v8_position){-1, common_inlining(code, own, next)});
    }
}
