#include "engine/model/record.h"

#include <string.h>

enum { MAX_STRING = 8192 };

void *record_start(void *buffer, size_t size, struct record head)
{
    head.size = record_align(size);
    memset(buffer, 0, head.size);
    return memcpy(buffer, &head, sizeof head);
}

void record_add_strings(struct record *record, char *at, const char *const strings[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        at = mempcpy(at, strings[i], strnlen(strings[i], MAX_STRING));
        *at++ = '\0';
    }
    record->size = record_align((size_t)(at - (char *)record));
    memset(at, 0, (size_t)((char *)record + record->size - at));
}

void record_task(void *buffer, struct record head, const char *name)
{
    struct task_record *task = record_start(buffer, sizeof *task, head);
    record_add_strings(&task->head, task->name, &name, 1);
}

void record_count(void *buffer, struct record head, uint64_t count, uint16_t event)
{
    struct count_record *record = record_start(buffer, sizeof *record, head);
    record->count = count;
    record->event = event;
}

void record_note(void *buffer, const char *brief, const char *text, const char *remedy)
{
    struct note_record *note =
        record_start(buffer, sizeof *note, (struct record){.type = RECORD_NOTE});
    record_add_strings(&note->head, note->strings, (const char *[]){brief, text, remedy}, 3);
}
