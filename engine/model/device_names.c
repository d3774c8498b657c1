#include "engine/model/device_names.h"

#include <pthread.h>

/* Only a damaged file has more. */
enum { MAX_DEVICES = 64 * 1024 };

struct device_names {
    pthread_mutex_t lock;
    GHashTable *by_number; /* struct text */
    struct text *other;
};

struct device_names *device_names_new(void)
{
    struct device_names *names = g_new(struct device_names, 1);
    pthread_mutex_init(&names->lock, NULL);
    names->by_number = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)text_unref);
    names->other = text_new("[other]");
    return names;
}

void device_names_free(struct device_names *names)
{
    pthread_mutex_destroy(&names->lock);
    g_hash_table_unref(names->by_number);
    text_unref(names->other);
    g_free(names);
}

bool device_names_has(struct device_names *names, uint32_t device)
{
    pthread_mutex_lock(&names->lock);
    bool has = g_hash_table_contains(names->by_number, GUINT_TO_POINTER(device));
    pthread_mutex_unlock(&names->lock);
    return has;
}

static struct text *find_or_add(struct device_names *names, uint32_t device, const char *name)
{
    pthread_mutex_lock(&names->lock);
    struct text *text = g_hash_table_lookup(names->by_number, GUINT_TO_POINTER(device));
    if (!text && g_hash_table_size(names->by_number) < MAX_DEVICES) {
        text = name ? text_new(name)
                    : text_format("%u:%u", device_major(device), device_minor(device));
        g_hash_table_insert(names->by_number, GUINT_TO_POINTER(device), text);
    }
    pthread_mutex_unlock(&names->lock);
    return text ?: names->other;
}

void device_names_add(struct device_names *names, uint32_t device, const char *name)
{
    find_or_add(names, device, name);
}

struct text *device_names_get(struct device_names *names, uint32_t device)
{
    return find_or_add(names, device, NULL);
}

void device_names_visit(struct device_names *names, device_visitor *visit, void *context)
{
    pthread_mutex_lock(&names->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->by_number);
    for (void *device, *text; g_hash_table_iter_next(&each, &device, &text);)
        visit(context, GPOINTER_TO_UINT(device), ((const struct text *)text)->chars);
    pthread_mutex_unlock(&names->lock);
}
