#include "engine/hosts/wishes.h"

#include <pthread.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/formats/stream_request.h"

#define ANSWER_PATIENCE (20 * SECOND)

struct wished_events {
    Stream__Addition addition; /* owns its strings */
    uint64_t host;             /* or 0 */
    bool has_answered[MAX_HOSTS];
    struct event_range numbers;
    struct error refusal;
};

struct wished_host {
    uint64_t id;
    bool is_up, has_stacks;
};

struct wishes {
    pthread_mutex_t lock;
    int bell, answer_bell;
    struct wished_host *hosts;
    size_t host_count;
    bool with_lines;
    char *fields;
    GPtrArray *events; /* struct wished_events */
    uint64_t serials;
};

static void free_events(void *pointer)
{
    struct wished_events *events = pointer;
    g_free(events->addition.events);
    g_free(events->addition.filter);
    g_free(events->addition.topic);
    g_free(events);
}

struct wishes *wishes_new(char *const *names, bool has_stacks)
{
    struct wishes *wishes = g_new(struct wishes, 1);
    *wishes = (struct wishes){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .bell = bell_new(),
                              .answer_bell = bell_new(),
                              .host_count = g_strv_length((char **)names),
                              .fields = g_strdup(""),
                              .events = g_ptr_array_new_with_free_func(free_events)};
    wishes->hosts = g_new(struct wished_host, wishes->host_count);
    for (size_t i = 0; i < wishes->host_count; i++) {
        g_autoptr(Text) name = text_new(names[i]);
        wishes->hosts[i] = (struct wished_host){.id = name->id, .has_stacks = has_stacks};
    }
    return wishes;
}

void wishes_free(struct wishes *wishes)
{
    close(wishes->bell);
    close(wishes->answer_bell);
    g_ptr_array_unref(wishes->events);
    g_free(wishes->fields);
    g_free(wishes->hosts);
    g_free(wishes);
}

static bool is_meant(const struct wishes *wishes, uint64_t meant, size_t host)
{
    return !meant || wishes->hosts[host].id == meant;
}

void wishes_set_stacks(struct wishes *wishes, uint64_t host, bool wanted)
{
    pthread_mutex_lock(&wishes->lock);
    for (size_t i = 0; i < wishes->host_count; i++)
        if (is_meant(wishes, host, i))
            wishes->hosts[i].has_stacks = wanted;
    pthread_mutex_unlock(&wishes->lock);
    bell_ring(wishes->bell);
}

void wishes_set_detail(struct wishes *wishes, bool with_lines, const char *fields)
{
    pthread_mutex_lock(&wishes->lock);
    if ((with_lines && !wishes->with_lines) || !g_str_equal(fields, wishes->fields)) {
        wishes->with_lines |= with_lines;
        g_free(wishes->fields);
        wishes->fields = g_strdup(fields);
        bell_ring(wishes->bell);
    }
    pthread_mutex_unlock(&wishes->lock);
}

static bool awaits_answers(const struct wishes *wishes, const struct wished_events *events)
{
    for (size_t i = 0; !events->numbers.count && i < wishes->host_count; i++)
        if (is_meant(wishes, events->host, i) && wishes->hosts[i].is_up && !events->has_answered[i])
            return true;
    return false;
}

bool wishes_add_events(struct wishes *wishes, const struct event_addition *addition,
                       struct event_range *numbers, struct error *error)
{
    struct wished_events *events = g_new0(struct wished_events, 1);
    stream__addition__init(&events->addition);
    events->addition.events = g_strdup(addition->events);
    events->addition.filter = g_strdup(addition->filter ?: "");
    events->addition.topic = g_strdup(addition->topic ?: "");
    events->addition.pid = addition->pid;
    events->addition.has_stacks = addition->has_stacks;
    events->addition.has_switches = addition->has_switches;
    events->addition.calls = addition->calls;
    events->host = addition->host;
    error_set(&events->refusal, "no host has answered");

    pthread_mutex_lock(&wishes->lock);
    events->addition.serial = ++wishes->serials;
    g_ptr_array_add(wishes->events, events);
    bell_ring(wishes->bell);
    for (uint64_t deadline = clock_now() + ANSWER_PATIENCE;
         awaits_answers(wishes, events) && clock_now() < deadline;) {
        pthread_mutex_unlock(&wishes->lock);
        sleep_on(wishes->answer_bell, deadline);
        bell_silence(wishes->answer_bell);
        pthread_mutex_lock(&wishes->lock);
    }
    *numbers = events->numbers;
    *error = events->refusal;
    if (!numbers->count) {
        g_ptr_array_remove(wishes->events, events);
        bell_ring(wishes->bell);
    }
    pthread_mutex_unlock(&wishes->lock);
    return numbers->count;
}

void wishes_remove_events(struct wishes *wishes, size_t number)
{
    pthread_mutex_lock(&wishes->lock);
    for (unsigned i = wishes->events->len; i-- > 0;) {
        struct event_range numbers = ((struct wished_events *)wishes->events->pdata[i])->numbers;
        if (number >= numbers.first && number < numbers.first + numbers.count)
            g_ptr_array_remove_index(wishes->events, i);
    }
    pthread_mutex_unlock(&wishes->lock);
    bell_ring(wishes->bell);
}

int wishes_bell(const struct wishes *wishes)
{
    return wishes->bell;
}

char *wishes_request(struct wishes *wishes, size_t host, bool stops)
{
    g_autoptr(GPtrArray) additions = g_ptr_array_new();
    Stream__Request request = STREAM__REQUEST__INIT;
    pthread_mutex_lock(&wishes->lock);
    for (size_t i = 0; i < wishes->events->len; i++) {
        struct wished_events *events = wishes->events->pdata[i];
        if (is_meant(wishes, events->host, host))
            g_ptr_array_add(additions, &events->addition);
    }
    request.has_stacks = wishes->hosts[host].has_stacks;
    request.with_lines = wishes->with_lines;
    request.fields = wishes->fields;
    request.n_additions = additions->len;
    request.additions = (Stream__Addition **)additions->pdata;
    request.stops = stops;
    char *line = stream_request_write(&request);
    pthread_mutex_unlock(&wishes->lock);
    return line;
}

bool wishes_take_answer(struct wishes *wishes, size_t host, uint64_t serial,
                        struct event_range numbers, const char *refusal)
{
    bool is_unheard = false;
    pthread_mutex_lock(&wishes->lock);
    for (size_t i = 0; i < wishes->events->len; i++) {
        struct wished_events *events = wishes->events->pdata[i];
        if (events->addition.serial != serial || !is_meant(wishes, events->host, host) ||
            events->has_answered[host])
            continue;
        events->has_answered[host] = true;
        is_unheard = refusal && !events->host && wishes->host_count > 1;
        if (refusal)
            error_set(&events->refusal, "%s", refusal);
        else if (!events->numbers.count)
            events->numbers = numbers;
    }
    pthread_mutex_unlock(&wishes->lock);
    bell_ring(wishes->answer_bell);
    return is_unheard;
}

void wishes_set_up(struct wishes *wishes, size_t host, bool is_up)
{
    pthread_mutex_lock(&wishes->lock);
    wishes->hosts[host].is_up = is_up;
    pthread_mutex_unlock(&wishes->lock);
    bell_ring(wishes->answer_bell);
}
