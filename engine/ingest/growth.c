#include "engine/ingest/growth.h"

#include <math.h>

#include "engine/base/number.h"

#define LASTING_AGE (200 * MILLISECOND)
#define FLEETING_MEMORY SECOND /* how long a stack is known to give its pages straight back */
#define SETTLING_TIME (SECOND / 2)

/* No page has an address with this bit. */
#define MADE_UP (UINT64_C(1) << 63)

enum {
    OLD_PAGES_AT_ONCE = 256,
    RECENT_LOOKS = 16,
    MOST_STACKS = 16 * 1024,
    MOST_VANISHED = 32 * 1024
};

/* A piece's state has one of these above its enum page_kind. */
enum standing {
    UNSEEN,
    HIDDEN, /* it was resident, but it is recent, and its stack's pages do not last */
    RECENT,
    LASTING,
    MOVED,       /* its page left its address but not the process, as by mremap() */
    UNEXPLAINED, /* it is growth that no sampled fault accounts for */
};

/*
 * A piece is in doubt if its stack gives pages straight back, since another's fault may have put a
 * new page at its address unseen.
 */
enum { KIND_BITS = 2, IN_DOUBT = 1 << 8, LEAST_CHURN = 1 << 20 };

/* What became of one stack's pages. The first member is the key. */
struct fate {
    uint64_t stack;
    uint64_t fleeting_until;
    uint64_t given_back;    /* bytes of recent pages, in all */
    uint32_t state, detail; /* of one that was resident, if any was */
    /* Bytes, at the latest look. */
    uint64_t resident, lasting, vanished, vanished_recent;
    bool has_moved;
};

/* For each of the kernel's counts. */
struct balance {
    int64_t base;                 /* what is left of the memory that the process had at the start */
    int64_t excess[RECENT_LOOKS]; /* of the count over the base and the faults, at each look */
    uint64_t unexplained;         /* the excess that was taken to be real at the last look */
    double scale, doubted_scale;
};

struct growth {
    struct cell who;
    GArray *vanished; /* the struct piece that have gone since the last look */
    struct table fates;
    struct balance balances[RESIDENT_COUNTS];
    uint64_t looks, first_look, made_up_addresses;
    uint64_t churns_until; /* much anonymous memory comes and goes all the time */
    size_t unseen;
    bool is_new, needs_whole_look;
};

static enum standing standing_of(const struct piece *piece)
{
    return piece->state % IN_DOUBT >> KIND_BITS;
}

static enum page_kind kind_of(const struct piece *piece)
{
    return piece->state & LOW_BITS(KIND_BITS);
}

static void set_state(struct piece *piece, enum standing standing, enum page_kind kind)
{
    piece->state = (uint32_t)standing << KIND_BITS | kind;
}

static void set_detail(struct piece *piece, uint32_t detail)
{
    piece->cell.detail = detail & LOW_BITS(CELL_DETAIL_BITS);
}

static struct fate *fate_of(struct growth *growth, const struct piece *piece)
{
    return table_entry(&growth->fates, &piece->cell.key[1], sizeof(uint64_t));
}

static uint64_t weigh(const struct holder *holder, const struct piece *piece)
{
    const struct growth *growth = holder->own;
    if (standing_of(piece) == UNEXPLAINED)
        return piece->cell.weight;
    const struct balance *balance = &growth->balances[resident_count_of(kind_of(piece))];
    double scale = piece->state & IN_DOUBT ? balance->doubted_scale : balance->scale;
    return standing_of(piece) >= RECENT ? (uint64_t)((double)piece->cell.weight * scale) : 0;
}

static void free_growth(void *pointer)
{
    struct growth *growth = pointer;
    g_array_unref(growth->vanished);
    table_destroy(&growth->fates);
    g_free(growth);
}

const struct holding_rules growth_rules = {
    .most_pieces = 32 * 1024, .weigh = weigh, .free_own = free_growth};

void growth_start(struct holder *holder, struct cell who, bool is_new)
{
    if (holder->own)
        return;
    struct growth *growth = holder->own = g_new(struct growth, 1);
    *growth = (struct growth){
        .who = who, .vanished = g_array_new(FALSE, FALSE, sizeof(struct piece)), .is_new = is_new};
    table_init(&growth->fates, sizeof(uint64_t), sizeof(struct fate));
    for (size_t i = 0; i < RESIDENT_COUNTS; i++)
        growth->balances[i].scale = growth->balances[i].doubted_scale = 1;
}

static void vanish(struct holdings *holdings, struct holder *holder, struct piece *piece)
{
    struct growth *growth = holder->own;
    if (growth->vanished->len < MOST_VANISHED)
        g_array_append_val(growth->vanished, *piece);
    holdings_remove(holdings, holder, piece);
}

void growth_touch_anew(struct holdings *holdings, struct holder *holder, uint64_t page,
                       uint64_t time)
{
    struct piece *piece = holder_find(holder, page);
    if (piece && piece->born <= time && !(page & MADE_UP))
        vanish(holdings, holder, piece);
}

void growth_add_fault(struct holdings *holdings, struct holder *holder, struct piece fault)
{
    if (fault.address & MADE_UP)
        return;
    growth_touch_anew(holdings, holder, fault.address, fault.born);
    set_state(&fault, UNSEEN, PAGES_ANONYMOUS);
    holdings_add(holdings, holder, fault);
    ((struct growth *)holder->own)->unseen++;
}

size_t growth_unseen(const struct holder *holder)
{
    return ((const struct growth *)holder->own)->unseen;
}

struct residence growth_plan_look(struct holder *holder, bool is_whole)
{
    struct growth *growth = holder->own;
    struct residence look = {.pid = holder->pid,
                             .serial = holder->serial,
                             .pages = g_array_new(FALSE, FALSE, sizeof(struct page_look))};
    uint64_t turns = 1 + g_hash_table_size(holder->pieces) / OLD_PAGES_AT_ONCE;
    is_whole |= growth->needs_whole_look;
    FOR_EACH_IN (struct piece, piece, holder->pieces) {
        /* Neighbours take their turn together, since one read serves them all. */
        enum { NEIGHBOURHOOD = 2 << 20 };
        bool has_turn = (piece->address / NEIGHBOURHOOD + growth->looks) % turns == 0;
        if (standing_of(piece) >= MOVED ||
            (standing_of(piece) == LASTING && !is_whole && !has_turn))
            continue;
        const struct page_look page = {.address = piece->address,
                                       .born = piece->born,
                                       .needs_kind = standing_of(piece) == UNSEEN,
                                       .kind = (uint8_t)kind_of(piece)};
        g_array_append_val(look.pages, page);
    }
    growth->unseen = 0;
    return look;
}

/* One look, while it is taken in. */
struct review {
    struct holdings *holdings;
    struct holder *holder;
    struct growth *growth;
    uint64_t time;
    const uint32_t *details;
    uint64_t counted[RESIDENT_COUNTS], doubted[RESIDENT_COUNTS], hidden[RESIDENT_COUNTS], moved;
};

static void mark_pages(const struct review *review, const struct residence *look)
{
    for (size_t i = 0; i < look->pages->len; i++) {
        const struct page_look *page = &g_array_index(look->pages, struct page_look, i);
        struct piece *piece = holder_find(review->holder, page->address);
        if (!piece || piece->born != page->born)
            continue;
        if (!page->is_resident) {
            vanish(review->holdings, review->holder, piece);
            continue;
        }
        if (standing_of(piece) != LASTING)
            holdings_touch(review->holdings, piece->born);
        uint32_t doubt = standing_of(piece) == LASTING ? piece->state & IN_DOUBT : 0;
        set_state(piece, review->time >= piece->born + LASTING_AGE ? LASTING : RECENT, page->kind);
        piece->state |= doubt;
        set_detail(piece, review->details[page->kind]);
    }
}

static void sum_fates(struct review *review)
{
    struct growth *growth = review->growth;
    if (growth->fates.count > MOST_STACKS)
        table_clear(&growth->fates);
    for (uint32_t id = 1; id < growth->fates.limit; id++) {
        struct fate *fate = table_at(&growth->fates, id);
        fate->resident = fate->lasting = fate->vanished = fate->vanished_recent = 0;
        fate->has_moved = false;
    }
    FOR_EACH_IN (struct piece, piece, review->holder->pieces) {
        if (standing_of(piece) == UNSEEN || standing_of(piece) == UNEXPLAINED)
            continue;
        struct fate *fate = fate_of(growth, piece);
        fate->resident += piece->cell.weight;
        fate->lasting += standing_of(piece) >= LASTING ? piece->cell.weight : 0;
        fate->state = piece->state;
        fate->detail = piece->cell.detail;
    }
    for (size_t i = 0; i < growth->vanished->len; i++) {
        const struct piece *piece = &g_array_index(growth->vanished, struct piece, i);
        struct fate *fate = fate_of(growth, piece);
        if (resident_count_of(kind_of(piece)) != RESIDENT_ANONYMOUS)
            continue;
        fate->vanished += piece->cell.weight;
        fate->vanished_recent += standing_of(piece) < LASTING ? piece->cell.weight : 0;
    }
}

/*
 * Pages that have vanished while the count says that they are still there have been moved. `fresh`
 * is how much more the faults fail to explain than at the last look.
 */
static void find_moves(struct review *review, uint64_t fresh)
{
    struct growth *growth = review->growth;
    for (uint32_t id = 1; id < growth->fates.limit; id++) {
        struct fate *fate = table_at(&growth->fates, id);
        fate->has_moved = fate->vanished && fate->vanished <= fresh + fresh / 2 &&
                          (fate->lasting || fate->vanished >= fresh / 2);
        fresh -= fate->has_moved ? MIN(fresh, fate->vanished) : 0;
    }
    for (size_t i = 0; i < growth->vanished->len; i++) {
        struct piece piece = g_array_index(growth->vanished, struct piece, i);
        if (!fate_of(growth, &piece)->has_moved ||
            resident_count_of(kind_of(&piece)) != RESIDENT_ANONYMOUS)
            continue;
        piece.address = MADE_UP | (RESIDENT_COUNTS + growth->made_up_addresses++);
        set_state(&piece, MOVED, PAGES_ANONYMOUS);
        set_detail(&piece, review->details[PAGES_ANONYMOUS]);
        holdings_add(review->holdings, review->holder, piece);
    }
    g_array_set_size(growth->vanished, 0);
}

static void find_fleeting_stacks(struct review *review)
{
    struct growth *growth = review->growth;
    for (uint32_t id = 1; id < growth->fates.limit; id++) {
        struct fate *fate = table_at(&growth->fates, id);
        fate->given_back += fate->has_moved ? 0 : fate->vanished_recent;
        if (!fate->has_moved && fate->vanished_recent > fate->resident / 2)
            fate->fleeting_until = review->time + FLEETING_MEMORY;
        if (fate->fleeting_until > review->time && fate->vanished_recent >= LEAST_CHURN)
            growth->churns_until = fate->fleeting_until;
    }
}

static void sum_pieces(struct review *review)
{
    memset(review->counted, 0, sizeof review->counted);
    memset(review->hidden, 0, sizeof review->hidden);
    memset(review->doubted, 0, sizeof review->doubted);
    review->moved = 0;
    FOR_EACH_IN (struct piece, piece, review->holder->pieces) {
        enum standing standing = standing_of(piece);
        const struct fate *fate = fate_of(review->growth, piece);
        if (standing == RECENT && fate->fleeting_until > review->time)
            set_state(piece, standing = HIDDEN, kind_of(piece));
        enum resident_count count = resident_count_of(kind_of(piece));
        if (standing == HIDDEN)
            review->hidden[count] += piece->cell.weight;
        else if (standing != UNSEEN && standing != UNEXPLAINED)
            review->counted[count] += piece->cell.weight;
        if ((standing == RECENT || standing == LASTING) && fate->given_back > fate->resident / 4)
            piece->state |= IN_DOUBT;
        review->doubted[count] += piece->state & IN_DOUBT ? piece->cell.weight : 0;
        review->moved += standing == MOVED ? piece->cell.weight : 0;
    }
}

static void drop_moved(struct review *review)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    FOR_EACH_IN (struct piece, piece, review->holder->pieces)
        if (standing_of(piece) == MOVED)
            g_ptr_array_add(moved, piece);
    for (size_t i = 0; i < moved->len; i++)
        holdings_remove(review->holdings, review->holder, moved->pdata[i]);
    review->counted[RESIDENT_ANONYMOUS] -= review->moved;
}

/* The count's excess over the base and the faults. */
static int64_t excess_of(const struct review *review, enum resident_count count, uint64_t bytes)
{
    return (int64_t)bytes - review->growth->balances[count].base - (int64_t)review->counted[count];
}

/* A count that goes up and down with fleeting pages is at its lowest without them. */
static int64_t steady_excess(struct review *review, enum resident_count count, uint64_t bytes)
{
    struct growth *growth = review->growth;
    struct balance *balance = &growth->balances[count];
    int64_t excess = excess_of(review, count, bytes);
    bool churns = count == RESIDENT_ANONYMOUS && growth->churns_until > review->time;
    bool is_settling = churns && review->time < growth->first_look + SETTLING_TIME;
    int64_t base = MIN(balance->base, (int64_t)bytes);
    if (!growth->is_new && (!growth->looks || (is_settling && excess < 0)))
        base = balance->base + excess;
    for (size_t i = 0; i < RECENT_LOOKS; i++)
        balance->excess[i] += balance->base - base;
    excess += balance->base - base;
    balance->base = base;
    balance->excess[growth->looks % RECENT_LOOKS] = excess;
    for (size_t i = 0; churns && i < MIN(growth->looks, RECENT_LOOKS); i++)
        excess = MIN(excess, balance->excess[i]);
    return excess;
}

static void set_unexplained(const struct review *review, enum resident_count count, uint64_t bytes)
{
    static const enum page_kind kinds[RESIDENT_COUNTS] = {PAGES_ANONYMOUS, PAGES_FILE,
                                                          PAGES_SHARED};
    struct piece *known = holder_find(review->holder, MADE_UP | count);
    struct piece piece = {.address = MADE_UP | count,
                          .cell = review->growth->who,
                          .born = known ? known->born : review->time};
    piece.cell.weight = bytes;
    set_state(&piece, UNEXPLAINED, kinds[count]);
    set_detail(&piece, review->details[kinds[count]]);
    if (known && !bytes)
        holdings_remove(review->holdings, review->holder, known);
    else if (bytes && (!known || known->cell.weight != bytes))
        holdings_add(review->holdings, review->holder, piece);
}

/*
 * A fault in a file maps up to 16 pages. Otherwise only the noise of sampling is made up for.
 * Pieces that are in doubt get what the others leave.
 */
static void balance_count(struct review *review, enum resident_count count, int64_t excess)
{
    enum { LEAST_UNEXPLAINED = 256 * 1024 };
    struct balance *balance = &review->growth->balances[count];
    double counted = (double)review->counted[count], whole = MAX(counted + (double)excess, 0);
    double doubted = (double)review->doubted[count], sure = counted - doubted;
    double most = count == RESIDENT_ANONYMOUS ? 1.25 : 20;
    double scale = counted > 0 ? whole / counted : 1, doubted_scale = scale;
    if (scale > most) {
        scale = doubted_scale = count == RESIDENT_ANONYMOUS ? 1 : most;
    } else if (scale < 1 && sure > 0 && doubted > 0) {
        /* Where most of them must be wrong, the others are the likelier to be too few. */
        scale = MIN(whole / sure, whole - sure < doubted / 2 ? 2 : 1);
        doubted_scale = MAX(whole - sure * scale, 0) / doubted;
    }
    if (fabs(scale - balance->scale) + fabs(doubted_scale - balance->doubted_scale) > 0.001) {
        review->growth->needs_whole_look |= scale < 0.9 * balance->scale;
        balance->scale = scale;
        balance->doubted_scale = doubted_scale;
        FOR_EACH_IN (struct piece, piece, review->holder->pieces)
            holdings_touch(review->holdings, piece->born);
    }
    double rest = whole - sure * scale - doubted * doubted_scale;
    set_unexplained(review, count, rest >= LEAST_UNEXPLAINED ? (uint64_t)rest : 0);
    balance->unexplained = (uint64_t)MAX(excess, 0);
}

void growth_take_look(struct holdings *holdings, struct holder *holder,
                      const struct residence *look, uint64_t time, const uint32_t *details)
{
    struct growth *growth = holder->own;
    struct review review = {holdings, holder, growth, .time = time, .details = details};
    growth->first_look = growth->first_look ?: time;
    growth->needs_whole_look = false;
    mark_pages(&review, look);
    sum_fates(&review);
    sum_pieces(&review);
    const struct balance *anonymous = &growth->balances[RESIDENT_ANONYMOUS];
    int64_t excess = excess_of(&review, RESIDENT_ANONYMOUS, look->bytes[RESIDENT_ANONYMOUS]);
    int64_t fresh = excess - (int64_t)(anonymous->unexplained + review.hidden[RESIDENT_ANONYMOUS]);
    if (review.moved && excess < -(int64_t)review.moved / 2)
        drop_moved(&review);
    find_moves(&review, growth->looks || growth->is_new ? (uint64_t)MAX(fresh, 0) : 0);
    find_fleeting_stacks(&review);
    sum_pieces(&review);
    for (enum resident_count count = 0; count < RESIDENT_COUNTS; count++)
        balance_count(&review, count, steady_excess(&review, count, look->bytes[count]));
    growth->looks++;
}

void growth_end(struct holdings *holdings, struct holder *holder)
{
    struct growth *growth = holder->own;
    FOR_EACH_IN (struct piece, piece, holder->pieces) {
        const struct fate *fate = standing_of(piece) == UNSEEN ? fate_of(growth, piece) : NULL;
        if (!fate || !fate->resident || fate->fleeting_until > piece->born)
            continue;
        set_state(piece, RECENT, fate->state & LOW_BITS(KIND_BITS));
        set_detail(piece, fate->detail);
        holdings_touch(holdings, piece->born);
    }
}

/* Stacks may get new ids, and what became of their pages is soon learnt again. */
void growth_visit_cells(struct holder *holder, cell_visitor *visit, void *context)
{
    struct growth *growth = holder->own;
    visit(context, &growth->who);
    for (size_t i = 0; i < growth->vanished->len; i++)
        visit(context, &g_array_index(growth->vanished, struct piece, i).cell);
    table_clear(&growth->fates);
}
