#include "engine/hosts/fleet.h"

#include "engine/base/bell.h"
#include "engine/formats/stream_request.h"

#define CONNECT_PATIENCE (30 * SECOND)
#define LONGEST_SILENCE (20 * SECOND)
#define EXIT_PATIENCE SECOND /* for ssh to say why its output has ended */
#define LONGEST_BACK_OFF (15 * SECOND)
#define CLOCK_PERIOD (60 * SECOND)
#define SHORT_SLEEP (20 * MILLISECOND) /* while waiting for something that has no descriptor */

enum { MOST_BYTES = 8 << 20 /* of one host's parts, at a time and in one slice */ };

void link_set_trouble(struct link *link, const struct error *trouble)
{
    link->trouble = trouble ? *trouble : (struct error){0};
    link->has_news = true;
}

void link_close(struct fleet *fleet, struct link *link)
{
    ssh_stop(&link->ssh);
    g_clear_pointer(&link->input, stream_input_free);
    wishes_set_up(fleet->wishes, link->origin.host, false);
    link->phase = LINK_DOWN;
    link->has_unread = false;
    link->deadline = FOREVER;
}

static void fail(struct fleet *fleet, struct link *link, const struct error *trouble)
{
    link_close(fleet, link);
    link_set_trouble(link, trouble);
    link->back_off = CLAMP(2 * link->back_off, SECOND, LONGEST_BACK_OFF);
    if (!link->needs_user)
        link->deadline = clock_now() + link->back_off;
}

static void fail_for(struct fleet *fleet, struct link *link, const char *reason)
{
    struct error trouble;
    error_set(&trouble, "%s", reason);
    fail(fleet, link, &trouble);
}

void link_connect(struct fleet *fleet, struct link *link, bool is_on_terminal)
{
    struct error trouble;
    link->needs_user = false;
    if (!ssh_start(&link->ssh, &fleet->command, link->name, is_on_terminal, &trouble)) {
        fail(fleet, link, &trouble);
        return;
    }
    link->phase = LINK_CONNECTING;
    link->input = stream_input_new();
    link->origin.serial = ++fleet->connections;
    link->events.count = 0;
    link->request_due = 0;
    link->deadline = is_on_terminal ? FOREVER : clock_now() + CONNECT_PATIENCE;
}

static bool take_events(struct fleet *fleet, struct link *link, struct json_object *manifest)
{
    bool is_change = fleet->queue && event_map_needs_kinds(&link->events, manifest, &fleet->kinds);
    if (!is_change)
        return event_map_extend(&link->events, manifest, &fleet->kinds);
    if (++fleet->changes > MAX_ADDED_EVENTS)
        return false;
    kinds_renew(&fleet->kinds);
    bool fits = event_map_extend(&link->events, manifest, &fleet->kinds);
    fleet->latest = source_renew(fleet->latest, &fleet->kinds);
    struct count_record change = {.head = {.size = sizeof change, .type = RECORD_EVENTS_CHANGED}};
    source_send(fleet->queue, &change.head);
    return fits;
}

/* No host's clock is trusted. Its run began when we heard of it, to the nearest slice. */
static void begin_sampling(struct fleet *fleet, struct link *link, struct json_object *manifest)
{
    struct source described = {.machine = OWN_MACHINE};
    manifest_describe(manifest, &described);
    if (!fleet->description) {
        fleet->description = json_tokener_parse(json_object_to_json_string(manifest));
        fleet->source.start = clock_now();
    }
    uint64_t elapsed = clock_span(fleet->source.start, clock_now());
    link->reached = fleet->queue ? (elapsed + fleet->slice / 2) / fleet->slice * fleet->slice : 0;
    link->offset = (int64_t)link->reached;
    link->own_end = 0;
    link->compared = clock_now();
    link->least_delay = INT64_MAX;
    link->origin.start = fleet->source.start + link->reached;
    link->origin.machine = described.machine;
    link->phase = LINK_SAMPLING;
    link->has_exited = false;
    link_set_trouble(link, NULL);
    wishes_set_up(fleet->wishes, link->origin.host, true);
}

/* Clocks drift apart. A host that has been a second off for a whole period is moved by that. */
static void follow_clock(struct fleet *fleet, struct link *link)
{
    uint64_t now = clock_now();
    link->least_delay =
        MIN(link->least_delay, (int64_t)(now - fleet->source.start - link->reached));
    if (now < link->compared + CLOCK_PERIOD)
        return;
    link->offset += CLAMP(link->least_delay / (int64_t)SECOND, -1, 1) * (int64_t)SECOND;
    link->least_delay = INT64_MAX;
    link->compared = now;
    link->back_off = 0;
}

/* False if it cannot be a true one. */
static bool take_interval(struct fleet *fleet, struct link *link, uint64_t end)
{
    int64_t in_run = (int64_t)end + link->offset;
    if (end < link->own_end || in_run > (int64_t)(clock_now() - fleet->source.start + CLOCK_PERIOD))
        return false;
    link->covered += end - link->own_end;
    link->own_end = end;
    link->reached = (uint64_t)MAX(in_run, (int64_t)MAX(link->reached, 1));
    follow_clock(fleet, link);
    return true;
}

static bool take_answer(struct fleet *fleet, const struct link *link, const Stream__Answer *answer)
{
    struct event_range numbers = {0};
    const uint16_t *mapped = link->events.numbers + answer->first_event;
    for (size_t i = 0; i < answer->event_count; i++)
        if (mapped[i] >= *mapped)
            numbers = (struct event_range){*mapped, MAX(numbers.count, mapped[i] + 1UL - *mapped)};
    return wishes_take_answer(fleet->wishes, link->origin.host, answer->serial, numbers,
                              numbers.count ? NULL : answer->refusal);
}

/* Takes over the part, or else returns what is wrong with it. */
static const char *take_part(struct fleet *fleet, struct link *link, const struct stream_part *part)
{
    const Stream__Part *message = part->message;
    if (part->events && !take_events(fleet, link, part->events))
        return "it has too many events";
    if (link->phase != LINK_SAMPLING)
        begin_sampling(fleet, link, part->events);
    if (message->end && !take_interval(fleet, link, message->end))
        return "its times cannot be true";
    link->deadline = clock_now() + LONGEST_SILENCE;
    link->spent += sizeof(struct delivery) + part->bytes;
    const struct delivery contents = {.inbox = &link->inbox,
                                      .origin = link->origin,
                                      .part = *part,
                                      .events = link->events,
                                      .end = message->end ? link->reached : 0,
                                      .tells_refusal = message->answer &&
                                                       take_answer(fleet, link, message->answer)};
    g_queue_push_tail(&link->waiting, delivery_new(&contents));
    if (message->is_last) {
        link_close(fleet, link);
        link->phase = LINK_ENDED;
        link->has_exited = true;
        if (fleet->may_restart)
            link->deadline = clock_now() + SECOND;
    }
    return NULL;
}

/* A host that sends too much, or ahead of its time, is held up, and no other. */
static bool is_held_up(const struct link *link)
{
    enum { MOST_WAITING = 8 };
    return link->waiting.length >= MOST_WAITING || link->spent > MOST_BYTES ||
           link->inbox.bytes > MOST_BYTES;
}

static void take_parts(struct fleet *fleet, struct link *link)
{
    while (link->has_unread && !is_held_up(link)) {
        struct stream_part part;
        struct error trouble;
        enum stream_result result = stream_input_take(link->input, &part, &trouble);
        link->has_unread = result == STREAM_PART;
        if (link->phase == LINK_CONNECTING && stream_input_is_greeted(link->input)) {
            link->phase = LINK_GREETED;
            link->deadline = FOREVER;
        }
        const char *fault = result == STREAM_PART ? take_part(fleet, link, &part) : NULL;
        if (fault) {
            stream_part_clear(&part);
            fail_for(fleet, link, fault);
        } else if (result == STREAM_DAMAGED) {
            fail(fleet, link, &trouble);
        }
    }
}

static void receive(struct link *link)
{
    char bytes[64 * 1024];
    size_t size = ssh_receive(&link->ssh, bytes, sizeof bytes);
    stream_input_give(link->input, bytes, size);
    link->spent += size;
    link->has_unread = size;
    if (link->ssh.output < 0)
        link->deadline = clock_now() + EXIT_PATIENCE;
}

static void send_request(struct fleet *fleet, struct link *link)
{
    g_autofree char *line = wishes_request(fleet->wishes, link->origin.host, fleet->is_stopping);
    link->request_due = clock_now() + (ssh_send(&link->ssh, line) ? STREAM_HEARTBEAT : SECOND);
    if (link->phase == LINK_GREETED) {
        link->phase = LINK_STARTING;
        link->deadline = clock_now() + CONNECT_PATIENCE;
    }
}

static bool takes_requests(const struct fleet *fleet, const struct link *link)
{
    return link->input && link->phase >= LINK_GREETED && fleet->may_start;
}

/* Not before the run, so that the wait for the hosts has an end. */
static bool retries(const struct fleet *fleet)
{
    return fleet->queue && !fleet->is_stopping;
}

static void do_what_is_due(struct fleet *fleet, struct link *link)
{
    struct error trouble;
    bool is_late = clock_now() >= link->deadline;
    enum ssh_fate fate = link->input && link->ssh.output < 0
                             ? ssh_reap(&link->ssh, &fleet->command, link->name, &trouble)
                             : SSH_RUNNING;
    if (fate != SSH_RUNNING) {
        link->needs_user = fate == SSH_NEEDS_USER && link->phase == LINK_CONNECTING;
        if (link->needs_user && fleet->queue)
            error_remedy(&trouble, "start viewer again, which can then ask you; or use ssh-agent");
        fail(fleet, link, &trouble);
    } else if (link->input && link->inbox.refused == link->origin.serial) {
        fail_for(fleet, link, "its names take more memory than a host may have");
    } else if (is_late && link->input) {
        fail_for(fleet, link, link->ssh.output < 0 ? "the link has ended" : "it does not answer");
    } else if (is_late && retries(fleet)) {
        link_connect(fleet, link, false);
    } else if (takes_requests(fleet, link) && clock_now() >= link->request_due) {
        send_request(fleet, link);
    }
}

static uint64_t next_due(const struct fleet *fleet, const struct link *link)
{
    if (!link->input)
        return retries(fleet) ? link->deadline : FOREVER;
    if (link->ssh.output < 0 || link->has_unread || is_held_up(link))
        return link->has_unread && !is_held_up(link) ? 0 : clock_now() + SHORT_SLEEP;
    return MIN(link->deadline, takes_requests(fleet, link) ? link->request_due : FOREVER);
}

bool fleet_serve(struct fleet *fleet, int bell, uint64_t deadline)
{
    enum { CALLERS, WISHES, BELLS };
    g_autofree struct pollfd *bells = g_new(struct pollfd, BELLS + 2 * fleet->count);
    struct pollfd *outputs = bells + BELLS, *errors = outputs + fleet->count;
    bells[CALLERS].fd = bell;
    bells[WISHES].fd = wishes_bell(fleet->wishes);
    for (size_t i = 0; i < fleet->count; i++) {
        const struct link *link = &fleet->links[i];
        bool listens = link->input && !is_held_up(link);
        outputs[i].fd = listens && !link->has_unread ? link->ssh.output : -1;
        errors[i].fd = listens ? link->ssh.error : -1;
        deadline = MIN(deadline, next_due(fleet, link));
    }
    sleep_on_any(bells, BELLS + 2 * fleet->count, deadline);
    if (bells[WISHES].revents)
        bell_silence(bells[WISHES].fd);
    for (size_t i = 0; i < fleet->count; i++) {
        struct link *link = &fleet->links[i];
        if (bells[WISHES].revents)
            link->request_due = 0;
        if (errors[i].revents)
            link->spent +=
                ssh_listen(&link->ssh, link->ssh.is_on_terminal && link->phase == LINK_CONNECTING);
        if (outputs[i].revents)
            receive(link);
        take_parts(fleet, link);
        do_what_is_due(fleet, link);
    }
    return bells[CALLERS].revents;
}
