#include "engine/capture/request_owners.h"

/* The third byte of any tracepoint's raw data has these. */
enum { FLAGS_OFFSET = 2, IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10 };

struct owner {
    int32_t pid, tid;
    bool is_known, is_of_target;
};

struct owned_request {
    struct open_request open;
    struct owner owner;
    bool is_followed_by_flush;
};

void request_owners_forget(struct request_owners *owners, uint64_t time)
{
    open_requests_clear(&owners->requests);
    owners->since = MAX(owners->since, time);
}

static bool is_in_interrupt(const struct sample_record *sample)
{
    const uint8_t *raw = (const void *)(sample + 1);
    return sample->raw_size > FLAGS_OFFSET &&
           raw[FLAGS_OFFSET] & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT);
}

static struct owned_request *create(struct open_requests *requests, struct request_key key,
                                    struct owner owner)
{
    struct owned_request *owned = open_requests_create(requests, key, sizeof *owned);
    owned->owner = owner;
    return owned;
}

/* One flush can serve several requests. It goes to the last that needed it. */
static void expect_flush(struct open_requests *requests, struct request_key cause,
                         struct owner owner)
{
    create(requests,
           (struct request_key){.device = cause.device, .topic = cause.topic, .operation = 'F'},
           owner);
}

static struct owner follow(struct open_requests *requests, enum request_step step,
                           const struct request *request, struct owner current)
{
    if (step == REQUEST_CREATED) {
        if (request->needs_flush)
            expect_flush(requests, request->key, current);
        if (request->sectors || !request->needs_flush)
            create(requests, request->key, current)->is_followed_by_flush = request->forces_access;
        return current;
    }
    if (step == REQUEST_ISSUED) {
        struct owned_request *owned = open_requests_issue(requests, request, sizeof *owned);
        if (!owned->owner.is_known)
            owned->owner = current;
        return owned->owner;
    }
    bool is_done = false;
    struct owned_request *owned = step == REQUEST_REQUEUED
                                      ? open_requests_requeue(requests, request)
                                      : open_requests_complete(requests, request, &is_done);
    struct owner owner = owned ? owned->owner : (struct owner){0};
    if (owned && is_done && owned->is_followed_by_flush)
        expect_flush(requests, request->key, owner);
    if (is_done)
        g_free(owned);
    return owner;
}

/* The user's part is that of the task which was running, and may not even be the target's. */
static void drop_user_stack(struct sample_record *sample)
{
    if (!sample->has_stack && !sample->has_stack_top)
        return;
    struct sampled_stack *stack = (struct sampled_stack *)sample_stack(sample);
    *stack = (struct sampled_stack){.kernel_depth = stack->kernel_depth};
    sample->head.size = (uint32_t)((const char *)sampled_user_chain(stack) - (const char *)sample);
}

bool request_owners_assign(struct request_owners *owners, const struct event_kind *kind,
                           struct sample_record *sample, bool is_of_target, bool is_whole_machine)
{
    bool is_its_own_work = !is_in_interrupt(sample);
    struct owner owner = {0};
    if (is_its_own_work)
        owner = (struct owner){sample->head.pid, sample->head.tid, true, is_of_target};
    struct request request;
    if (sample->head.time >= owners->since && request_read(kind, sample, &request))
        owner = follow(&owners->requests, kind->request_step, &request, owner);
    else if (kind->request_step > REQUEST_ISSUED)
        owner = (struct owner){0};
    if (owner.tid != sample->head.tid || !is_its_own_work)
        drop_user_stack(sample);
    sample->head.pid = owner.pid;
    sample->head.tid = owner.tid;
    return owner.is_known ? owner.is_of_target : is_whole_machine;
}
