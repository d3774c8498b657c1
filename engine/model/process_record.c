#include "engine/model/process_record.h"

#include <string.h>

struct process_record *record_process(void *buffer, struct record head,
                                      struct process_strings strings)
{
    head.type = RECORD_PROCESS;
    struct process_record *record = record_start(buffer, sizeof *record, head);
    const char *all[] = {strings.cmdline ?: "", strings.user ?: "", strings.parent_name ?: ""};
    record_add_strings(&record->head, record->strings, all, sizeof all / sizeof *all);
    return record;
}

struct process_strings process_record_strings(const struct process_record *record)
{
    struct process_strings strings = {.cmdline = record->strings};
    strings.user = strings.cmdline + strlen(strings.cmdline) + 1;
    strings.parent_name = strings.user + strlen(strings.user) + 1;
    return strings;
}
