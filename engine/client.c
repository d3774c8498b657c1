#include "engine/serving.h"

#include "engine/query/answer.h"
#include "engine/query/archive.h"
#include "engine/store/digest.h"

struct client *client_new(struct mailbox *queries)
{
    struct client *client = g_new0(struct client, 1);
    client->queries = queries;
    mailbox_init(&client->answers);
    return client;
}

void client_free(struct client *client)
{
    mailbox_destroy(&client->answers, (GDestroyNotify)snapshot_free);
    g_free(client->hold.events);
    code_unref(client->code.code);
    g_free(client);
}

void client_ask(struct client *client, const struct query *query)
{
    struct posted_query posted = {client, *query};
    mailbox_post(client->queries, g_memdup2(&posted, sizeof posted));
}

int client_bell(const struct client *client)
{
    return client->answers.bell;
}

struct snapshot *client_answer(struct client *client, uint64_t deadline)
{
    return mailbox_wait(&client->answers, deadline);
}

void client_take_query(struct client *client, struct ingest *ingest, const struct query *query)
{
    if (!client->is_served)
        g_ptr_array_add(ingest->retention.holds, &client->hold);
    client->is_served = client->is_waiting = true;
    client->query = *query;
    client->due_since = 0;
    uint64_t from = MAX(query->floor, clock_span(query->span, query->end));
    const uint64_t pins[PINS] = {query->end, from, query->baseline.from, query->baseline.to};
    memcpy(client->hold.pins, pins, sizeof pins);
}

/* A paused screen keeps the events that it was paused on, though new ones overwrite them. */
static const struct event_ring *hold_events(struct client *client, const struct profile *profile)
{
    uint64_t end = client->query.end;
    if (client->query.shape == SHAPE_EVENTS && end != client->held_at) {
        g_clear_pointer(&client->hold.events, g_free);
        if (end && profile->events)
            client->hold.events = g_memdup2(profile->events, sizeof *profile->events);
        client->held_at = end;
    }
    return client->hold.events ?: profile->events;
}

static void load_lines(struct ingest *ingest, const struct wants *wants)
{
    for (size_t i = 0; wants->lines && i < wants->lines->len; i++)
        stacks_want_lines(&ingest->profile.stacks, g_array_index(wants->lines, uint32_t, i));
    loader_request(&ingest->loader, true);
}

static struct sample_origin origin_of(const struct profile *profile, uint32_t task_id)
{
    const struct task *task = tasks_at(&profile->tasks, task_id);
    struct sample_origin origin = {.profile_start = (time_t)(profile->source->wall_start / SECOND)};
    if (task_id && profile->source->is_live &&
        tasks_process_lives(&profile->tasks, task->pid, task->process_serial))
        origin.process_ref = (struct process_ref){.pid = task->pid, .tid = task->tid};
    return origin;
}

static void load_code(struct client *client, struct ingest *ingest, const struct wants *wants)
{
    if (!wants->function.function)
        return;
    const struct stacks *stacks = &ingest->profile.stacks;
    struct sample_origin origin = origin_of(&ingest->profile, wants->function_task);
    code_cache_request(&client->code, &ingest->loader, &wants->function,
                       wants->function_frame ? stacks_frame(stacks, wants->function_frame) : NULL,
                       &origin);
}

/* What was used in the past cannot be read now, so a rewound view only learns who is who. */
static void load_identities(struct identities *identities, const struct wants *wants,
                            const struct snapshot *snapshot)
{
    bool is_present = snapshot->processes && snapshot->to + 2 * SECOND >= snapshot->now;
    if (!wants->identities || (snapshot->processes && !identities->follows_rows))
        return;
    for (size_t i = 0; i < wants->identities->len; i++) {
        if (is_present)
            identities_refresh(identities, wants->identities->pdata[i], true);
        else
            identities_look_up(identities, wants->identities->pdata[i]);
    }
    identities_send(identities);
}

static void read_stall_shares(struct snapshot *snapshot, struct cgroups *cgroups)
{
    int key = query_key_index(&snapshot->query, &fixed_keys[KEY_CGROUP]);
    if (key < 0 || !cgroups->is_live || snapshot->query.shape != SHAPE_ROWS ||
        snapshot->to + 2 * SECOND < snapshot->now)
        return;
    snapshot->stall_shares = g_new(struct stall_shares, snapshot->row_count);
    for (size_t row = 0; row < snapshot->row_count; row++)
        snapshot->stall_shares[row] =
            cgroups_stall_shares(cgroups, snapshot_values(snapshot, row)[key].text->chars);
    cgroups_send(cgroups);
}

struct snapshot *client_serve(struct client *client, struct ingest *ingest, struct ingest *baseline,
                              uint64_t refreshed)
{
    assert(client->is_waiting);
    const struct query_input input = {
        .profile = &ingest->profile,
        .baseline = baseline ? &baseline->profile : NULL,
        .events = hold_events(client, &ingest->profile),
        .code = client->code.code,
        .refreshed = refreshed,
    };
    size_t first, end;
    if (query_wants_digests(&client->query, &input, &first, &end))
        digests_prepare(&ingest->profile, first, end);

    struct query_wants wants = {0};
    struct snapshot *snapshot = query_answer(&client->query, &input, &wants);
    load_code(client, ingest, &wants.of_profile);
    load_lines(ingest, &wants.of_profile);
    load_identities(&ingest->identities, &wants.of_profile, snapshot);
    if (baseline)
        load_lines(baseline, &wants.of_baseline);
    wants_destroy(&wants.of_profile);
    wants_destroy(&wants.of_baseline);

    read_stall_shares(snapshot, &ingest->cgroups);
    loader_add_notes(&ingest->loader, snapshot->notes);
    unwinder_add_notes(&ingest->unwinder, snapshot->notes);
    runtimes_add_notes(&ingest->runtimes, snapshot->notes);
    if (snapshot->archive) {
        runtimes_add_notes(&ingest->runtimes, snapshot->archive->notes);
        loader_add_helper_note(&ingest->loader, snapshot->archive->notes);
        unwinder_add_notes(&ingest->unwinder, snapshot->archive->notes);
    }
    snapshot->names_pending = ingest_is_naming(ingest) || (baseline && ingest_is_naming(baseline));
    snapshot->downloads_pending = downloads_are_busy(ingest->loader.downloads);
    return snapshot;
}
