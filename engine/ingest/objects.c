#include "engine/ingest/objects.h"

#include "engine/ingest/ingest.h"
#include "engine/ingest/lock_names.h"
#include "engine/ingest/object_names.h"

static void free_object(void *object)
{
    text_unref(((struct object *)object)->name);
    g_free(object);
}

static GHashTable *new_generation(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_object);
}

void objects_init(struct objects *objects, struct details *details)
{
    *objects =
        (struct objects){.details = details, .young = new_generation(), .old = new_generation()};
}

void objects_destroy(struct objects *objects)
{
    g_hash_table_unref(objects->young);
    g_hash_table_unref(objects->old);
}

static struct object *find_object(const struct objects *objects, uint64_t id)
{
    void *object = g_hash_table_lookup(objects->young, &id);
    if (!object && g_hash_table_steal_extended(objects->old, &id, NULL, &object))
        g_hash_table_insert(objects->young, &((struct object *)object)->id, object);
    return object;
}

const struct object *objects_find(const struct objects *objects, uint64_t id)
{
    return id >= FIRST_OBJECT ? find_object(objects, id) : NULL;
}

static void add_object(struct objects *objects, struct object *object)
{
    if (g_hash_table_size(objects->young) >= OBJECTS_IN_A_GENERATION) {
        g_hash_table_unref(objects->old);
        objects->old = objects->young;
        objects->young = new_generation();
    }
    g_hash_table_insert(objects->young, &object->id, object);
}

void objects_hear(struct ingest *ingest, const struct record *head,
                  const struct object_description *description, size_t size)
{
    if (size < sizeof *description || description->size > size - sizeof *description ||
        description->id < FIRST_OBJECT || find_object(&ingest->objects, description->id))
        return;
    struct text *name = object_name(description, head->pid);
    if (!name)
        return;
    struct object *object = g_new(struct object, 1);
    *object = (struct object){.id = description->id,
                              .kind = description->kind,
                              .pid = description->pid,
                              .tid = description->tid,
                              .name = name};
    add_object(&ingest->objects, object);
    if (object->kind != OBJECT_IS_ADDRESS && object->kind != OBJECT_IS_SHARED_ADDRESS)
        return;
    object->pid = head->pid;
    object->tid = head->tid;
    object->address = description->number;
    object->process_serial = tasks_thread(&ingest->profile.tasks, head)->process->serial;
    lock_look_up(ingest, object);
}

static void retry_lock(void *id G_GNUC_UNUSED, void *object, void *ingest)
{
    if (((const struct object *)object)->address)
        lock_look_up(ingest, object);
}

void objects_retry_locks(struct ingest *ingest)
{
    g_hash_table_foreach(ingest->objects.young, retry_lock, ingest);
}

void objects_rename(struct objects *objects, uint64_t id, const struct text *old_name,
                    struct text *name)
{
    details_replace_text(objects->details, old_name->id, name);
    struct object *object = find_object(objects, id);
    if (!object)
        return;
    text_replace(&object->name, text_ref(name));
    object->address = 0;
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
    struct details *details = objects->details;
    const struct object *object = objects_find(objects, id);
    if (!object)
        return details_keep_text(details, (id < FIRST_OBJECT ? fixed[id] : NULL) ?: "[unknown]");
    if (details_have_text(details, object->name->id))
        return object->name->id;
    return details_keep_text(details, details_run_low(details) ? details->other->chars
                                                               : object->name->chars);
}
