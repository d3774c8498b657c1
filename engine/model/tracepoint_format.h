/* A tracepoint's description, as tracefs gives it and as files carry it. */
#pragma once

#include <event-parse.h>

/* Its fields, and nothing else of it; or NULL. `tep` owns the result. */
struct tep_event *tracepoint_format_parse(struct tep_handle *tep, const char *subsystem,
                                          const char *text);
/* Whether a field is a system call's argument that points to a path, or to another name. */
bool tracepoint_argument_is_string(const struct tep_format_field *field);
