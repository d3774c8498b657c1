#include "engine/store/identity.h"

#include <assert.h>

enum { MOST_READINGS = 64 };

struct identity *identity_new(int32_t pid, uint64_t serial, uint64_t started, struct text *name)
{
    struct identity *identity = g_new(struct identity, 1);
    *identity = (struct identity){
        .references = 1, .pid = pid, .serial = serial, .started = started, .name = text_ref(name)};
    return identity;
}

struct identity *identity_ref(struct identity *identity)
{
    if (identity)
        identity->references++;
    return identity;
}

void identity_unref(struct identity *identity)
{
    while (identity) {
        assert(identity->references > 0);
        if (--identity->references)
            return;
        struct identity *parent = identity->parent;
        text_unref(identity->name);
        text_unref(identity->cmdline);
        text_unref(identity->earlier_cmdline);
        for (size_t i = 0; i < MAX_USERS; i++)
            text_unref(identity->users[i]);
        g_clear_pointer(&identity->usage, g_array_unref);
        g_free(identity);
        identity = parent;
    }
}

void identity_set_parent(struct identity *identity, struct identity *parent)
{
    assert(parent);
    size_t generations = 0;
    for (struct identity *ancestor = parent; ancestor; ancestor = ancestor->parent) {
        if (ancestor == identity)
            return;
        /* Processes that each fork and exit would otherwise all be kept. */
        if (++generations == MAX_GENERATIONS)
            g_clear_pointer(&ancestor->parent, identity_unref);
    }
    identity_ref(parent);
    identity_unref(identity->parent);
    identity->parent = parent;
    identity->parent_pid = parent->pid;
}

void identity_inherit_user(struct identity *identity, const struct identity *from)
{
    text_replace(&identity->users[0], text_ref(identity_user(from, from->user_changes)));
}

void identity_set_user(struct identity *identity, const char *user)
{
    g_autoptr(Text) text = text_new(user);
    const struct text *present = identity->users[identity->user_changes];
    if (!present || present->id != text->id) {
        if (identity->is_user_read && identity->user_changes < MAX_USERS - 1)
            identity->user_changes++;
        text_replace(&identity->users[identity->user_changes], text_ref(text));
    }
    identity->is_user_read = true;
}

static void take_cmdline(struct identity *identity, const char *cmdline, uint64_t time)
{
    g_autoptr(Text) text = text_new(cmdline);
    if (identity->cmdline &&
        (identity->cmdline->id == text->id || time < identity->cmdline_read_at))
        return;
    text_replace(&identity->earlier_cmdline, identity->cmdline);
    identity->cmdline = text_ref(text);
    identity->cmdline_read_at = time;
}

static void take_usage(struct identity *identity, struct usage_reading reading)
{
    if (!identity->usage)
        identity->usage = g_array_new(FALSE, FALSE, sizeof reading);
    if (identity->usage->len == MOST_READINGS)
        g_array_remove_index(identity->usage, 0);
    g_array_append_val(identity->usage, reading);
}

void identity_take_reading(struct identity *identity, const struct process_record *reading)
{
    uint64_t time = reading->head.time;
    if (identity->ended && time >= identity->ended)
        return;
    /* The record of its exit may have been lost. */
    if (identity->born && reading->born && identity->born != reading->born)
        return;
    identity->born = identity->born ?: reading->born;
    struct process_strings strings = process_record_strings(reading);
    if (*strings.cmdline)
        take_cmdline(identity, strings.cmdline, time);
    if (*strings.user)
        identity_set_user(identity, strings.user);
    if (reading->has_usage)
        take_usage(identity, (struct usage_reading){time, reading->usage});
    if (*strings.parent_name && !identity->parent) {
        g_autoptr(Text) name = text_new(strings.parent_name);
        identity->parent = identity_new(reading->parent, 0, 0, name);
        identity->parent_pid = reading->parent;
    }
}

void identity_end(struct identity *identity, uint64_t time)
{
    if (identity->ended)
        return;
    identity->ended = MAX(time, 1);
    if (identity->cmdline_read_at >= identity->ended)
        text_replace(&identity->cmdline, g_steal_pointer(&identity->earlier_cmdline));
    text_replace(&identity->earlier_cmdline, NULL);
}

struct text *identity_cmdline(const struct identity *identity)
{
    while (identity && !identity->cmdline && identity->is_fork)
        identity = identity->parent;
    return identity ? identity->cmdline : NULL;
}

struct text *identity_user(const struct identity *identity, unsigned changes)
{
    assert(changes < MAX_USERS);
    /* Its parent's may have been read only after the fork. */
    while (identity && !identity->users[changes] && identity->started) {
        identity = identity->parent;
        changes = 0;
    }
    return identity ? identity->users[changes] : NULL;
}

size_t identity_share(const struct identity *identity)
{
    double bytes = 0, share = 1;
    for (; identity; identity = identity->parent) {
        size_t own = sizeof *identity + text_share(identity->name) + text_share(identity->cmdline) +
                     text_share(identity->users[0]);
        if (identity->usage)
            own += identity->usage->len * sizeof(struct usage_reading);
        share /= identity->references;
        bytes += (double)own * share;
    }
    return (size_t)bytes;
}

static struct identity *copy_one(const struct identity *identity, bool with_cmdline)
{
    struct identity *copy =
        identity_new(identity->pid, identity->serial, identity->started, identity->name);
    copy->ended = identity->ended;
    copy->parent_pid = identity->parent_pid;
    copy->user_changes = identity->user_changes;
    for (unsigned changes = 0; changes <= identity->user_changes; changes++)
        copy->users[changes] = text_ref(identity_user(identity, changes));
    if (with_cmdline)
        copy->cmdline = text_ref(identity_cmdline(identity));
    return copy;
}

struct identity *identity_copy(const struct identity *identity, GHashTable *copies,
                               bool with_cmdlines)
{
    struct identity *first = NULL, **link = &first;
    for (; identity; identity = identity->parent) {
        *link = identity_ref(g_hash_table_lookup(copies, identity));
        if (*link)
            break;
        *link = copy_one(identity, with_cmdlines);
        g_hash_table_insert(copies, (void *)identity, *link);
        link = &(*link)->parent;
    }
    return first;
}
