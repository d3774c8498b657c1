/* RECORD_PROCESS: what /proc said of a process, at the time in the record's head. */
#pragma once

#include <stdbool.h>

#include "engine/model/record.h"

struct usage_counters {
    uint64_t resident_bytes, cpu_time;
    uint64_t read_bytes, written_bytes;
    bool has_io;
};

struct process_record {
    struct record head;
    uint64_t since; /* the birth or exec of the process that was meant; 0 if before the run */
    uint64_t born;  /* of the one that was found, on CLOCK_BOOTTIME; or 0 */
    int32_t parent; /* or 0 */
    bool has_usage;
    struct usage_counters usage;
    char strings[];
};

/* Each is empty or NULL where it is not known. */
struct process_strings {
    const char *cmdline, *user, *parent_name;
};

/* Builds a record with these strings and no numbers, and returns it. */
struct process_record *record_process(void *buffer, struct record head,
                                      struct process_strings strings);
/* The record's strings, none of which is NULL. */
struct process_strings process_record_strings(const struct process_record *record);
