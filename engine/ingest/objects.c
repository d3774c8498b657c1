#include "engine/ingest/objects.h"

static void free_object(void *object)
{
    text_unref(((struct object *)object)->name);
    g_free(object);
}

void objects_init(struct objects *objects, struct details *details)
{
    objects->details = details;
    objects->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_object);
}

void objects_destroy(struct objects *objects)
{
    g_hash_table_unref(objects->by_id);
}

void objects_hear(struct objects *objects, const struct record *head G_GNUC_UNUSED,
                  const struct object_description *description, size_t size)
{
    if (size < sizeof *description || description->size > size - sizeof *description)
        return;
    g_autofree char *name = g_strndup((const char *)(description + 1), description->size);
    struct object *object = g_new(struct object, 1);
    *object = (struct object){.id = description->id,
                              .kind = description->kind,
                              .pid = description->pid,
                              .tid = description->tid,
                              .name = text_new(name)};
    g_hash_table_replace(objects->by_id, &object->id, object);
}

const struct object *objects_find(const struct objects *objects, uint64_t id)
{
    return id >= FIRST_OBJECT ? g_hash_table_lookup(objects->by_id, &id) : NULL;
}

uint64_t objects_value(struct objects *objects, uint64_t id)
{
    static const char *const fixed[FIRST_OBJECT] = {
        [OBJECT_NONE] = "-",
        [OBJECT_TIMER] = "[timer]",
        [OBJECT_DISK] = "[disk]",
        [OBJECT_NETWORK] = "[network]",
        [OBJECT_INTERRUPT] = "[interrupt]",
        [OBJECT_IDLE] = "[idle]",
    };
    const struct object *object = objects_find(objects, id);
    const char *name = object ? object->name->chars : id < FIRST_OBJECT ? fixed[id] : NULL;
    return details_keep_text(objects->details, name ?: "[unknown]");
}
