#include "engine/model/requests.h"

#include <assert.h>

#include "engine/base/table.h"
#include "engine/model/fields.h"

static const char *const step_events[REQUEST_STEPS] = {
    [REQUEST_CREATED] = "block:block_getrq",
    [REQUEST_ISSUED] = "block:block_rq_issue",
    [REQUEST_REQUEUED] = "block:block_rq_requeue",
    [REQUEST_COMPLETED] = "block:block_rq_complete",
};

enum request_step request_step_of(const char *event)
{
    for (enum request_step step = REQUEST_CREATED; step < REQUEST_STEPS; step++)
        if (g_str_has_prefix(event, step_events[step]) &&
            strchr("@#:/", event[strlen(step_events[step])]))
            return step;
    return REQUEST_NONE;
}

const char *request_step_event(enum request_step step)
{
    assert(step != REQUEST_NONE && step < REQUEST_STEPS);
    return step_events[step];
}

const struct event_kind *source_timed_requests(const struct source *source, size_t topic)
{
    for (const struct event_kind *kind = source->events;
         kind < source->events + source->event_count; kind++)
        if (kind->request_step == REQUEST_ISSUED && kind->role && kind->topic == topic)
            return kind;
    return NULL;
}

bool request_read(const struct event_kind *kind, const struct sample_record *sample,
                  struct request *request)
{
    const struct request_fields *fields = &kind->request_fields;
    uint64_t device, sector, sectors, error;
    const char *rwbs;
    size_t length;
    if (!field_number(fields->device, sample, &device) ||
        !field_number(fields->sector, sample, &sector) ||
        !field_number(fields->sectors, sample, &sectors) ||
        !field_text(fields->rwbs, sample, &rwbs, &length) || !length)
        return false;
    /* The letter of the operation comes first, or after an F for a flush that precedes it. */
    bool needs_flush = length > 1 && rwbs[0] == 'F' && strchr("RWDFN", rwbs[1]);
    char operation = rwbs[needs_flush];
    /* A flush or a driver's own command has no place, which some tracepoints give as -1. */
    bool has_place = operation != 'F' && sector != UINT64_MAX;
    *request = (struct request){.key = {.sector = has_place ? sector : 0,
                                        .device = (uint32_t)device,
                                        .topic = kind->topic,
                                        .operation = operation},
                                .sectors = has_place ? (uint32_t)sectors : 0,
                                .has_failed = fields->error &&
                                              field_number(fields->error, sample, &error) && error,
                                .needs_flush = needs_flush,
                                .forces_access = length > needs_flush + 1U &&
                                                 rwbs[needs_flush + 1] == 'F' && operation != 'F'};
    return true;
}

static guint hash_key(const void *pointer)
{
    const struct request_key *key = pointer;
    return (guint)hash_pair(key->sector, key->device);
}

static gboolean keys_equal(const void *first, const void *second)
{
    const struct request_key *a = first, *b = second;
    return a->sector == b->sector && a->device == b->device && a->topic == b->topic &&
           a->operation == b->operation;
}

static struct open_request *oldest_with(const struct open_requests *requests,
                                        struct request_key key)
{
    return requests->table ? g_hash_table_lookup(requests->table, &key) : NULL;
}

static struct open_request *find(const struct open_requests *requests, struct request_key key,
                                 enum request_step step)
{
    struct open_request *open = oldest_with(requests, key);
    while (open && open->step != step)
        open = open->next;
    return open;
}

static void take_out(struct open_requests *requests, struct open_request *open)
{
    struct open_request *before = oldest_with(requests, open->key);
    if (before != open) {
        while (before->next != open)
            before = before->next;
        before->next = open->next;
    } else if (open->next) {
        g_hash_table_add(requests->table, open->next);
    } else {
        g_hash_table_remove(requests->table, open);
    }
    open->next = NULL;
    requests->count--;
}

static void drop(struct open_requests *requests, struct open_request *open)
{
    requests->dropped += open->step != REQUEST_CREATED;
    take_out(requests, open);
    g_free(open);
}

static void put_in(struct open_requests *requests, struct open_request *open)
{
    struct open_request *oldest = oldest_with(requests, open->key), *last = oldest;
    requests->count++;
    if (!oldest) {
        g_hash_table_add(requests->table, open);
        return;
    }
    size_t namesakes = 1;
    for (; last->next; last = last->next)
        namesakes++;
    last->next = open;
    if (namesakes == MAX_NAMESAKES)
        drop(requests, oldest);
}

GPtrArray *open_requests_list(const struct open_requests *requests)
{
    GPtrArray *all = g_ptr_array_new();
    if (!requests->table)
        return all;
    GHashTableIter each;
    g_hash_table_iter_init(&each, requests->table);
    for (void *oldest; g_hash_table_iter_next(&each, &oldest, NULL);)
        for (struct open_request *open = oldest; open; open = open->next)
            g_ptr_array_add(all, open);
    return all;
}

void open_requests_clear_topic(struct open_requests *requests, unsigned topic)
{
    g_autoptr(GPtrArray) all = open_requests_list(requests);
    for (size_t i = 0; i < all->len; i++) {
        struct open_request *open = all->pdata[i];
        if (open->key.topic == topic) {
            take_out(requests, open);
            g_free(open);
        }
    }
}

void open_requests_clear(struct open_requests *requests)
{
    g_autoptr(GPtrArray) all = open_requests_list(requests);
    g_ptr_array_set_free_func(all, g_free);
    g_clear_pointer(&requests->table, g_hash_table_unref);
    requests->count = 0;
}

static void drop_older_half(struct open_requests *requests)
{
    g_autoptr(GPtrArray) all = open_requests_list(requests);
    for (size_t i = 0; i < all->len; i++) {
        struct open_request *open = all->pdata[i];
        if (requests->opened - open->serial > MAX_OPEN_REQUESTS / 2)
            drop(requests, open);
    }
}

static struct open_request *add(struct open_requests *requests, struct request_key key, size_t size)
{
    assert(size >= sizeof(struct open_request));
    if (!requests->table)
        requests->table = g_hash_table_new(hash_key, keys_equal);
    if (requests->count == MAX_OPEN_REQUESTS)
        drop_older_half(requests);
    struct open_request *open = g_malloc0(size);
    *open =
        (struct open_request){.key = key, .step = REQUEST_CREATED, .serial = requests->opened++};
    put_in(requests, open);
    return open;
}

void *open_requests_create(struct open_requests *requests, struct request_key key, size_t size)
{
    struct open_request *merged = find(requests, key, REQUEST_CREATED);
    if (merged)
        drop(requests, merged);
    return add(requests, key, size);
}

void *open_requests_issue(struct open_requests *requests, const struct request *request,
                          size_t size)
{
    struct open_request *open = find(requests, request->key, REQUEST_REQUEUED)
                                    ?: find(requests, request->key, REQUEST_CREATED)
                                       ?: add(requests, request->key, size);
    open->step = REQUEST_ISSUED;
    open->sectors_left = request->sectors;
    return open;
}

void *open_requests_requeue(struct open_requests *requests, const struct request *request)
{
    /* A driver turns away the request that it has just been given, which is the latest. */
    struct open_request *latest = NULL;
    for (struct open_request *open = oldest_with(requests, request->key); open; open = open->next)
        if (open->step == REQUEST_ISSUED)
            latest = open;
    if (latest)
        latest->step = REQUEST_REQUEUED;
    return latest;
}

/* The oldest of that size, or else the oldest that this can be a part of. */
static struct open_request *find_completed(const struct open_requests *requests,
                                           const struct request *request)
{
    struct open_request *oldest = NULL;
    for (struct open_request *open = oldest_with(requests, request->key); open; open = open->next) {
        if (open->step == REQUEST_CREATED)
            continue;
        if (open->sectors_left == request->sectors)
            return open;
        /* A write that needed a flush ends once more, with no sectors. */
        if (!oldest && request->sectors)
            oldest = open;
    }
    return oldest;
}

void *open_requests_complete(struct open_requests *requests, const struct request *request,
                             bool *is_done)
{
    struct open_request *open = find_completed(requests, request);
    *is_done = open && request->sectors >= open->sectors_left;
    if (!open)
        return NULL;
    take_out(requests, open);
    if (!*is_done) {
        open->key.sector += request->sectors;
        open->sectors_left -= request->sectors;
        put_in(requests, open);
    }
    return open;
}
