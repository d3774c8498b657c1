/* What the front end wants of the hosts. Any thread may change it; the reader thread tells them. */
#pragma once

#include "engine/model/source.h"

struct wishes;

/* `names` ends with NULL, and a host is known by its place in it. */
struct wishes *wishes_new(char *const *names, bool has_stacks);
void wishes_free(struct wishes *wishes);

/* `host` is the id of a name, or 0 for all. */
void wishes_set_stacks(struct wishes *wishes, uint64_t host, bool wanted);
void wishes_set_detail(struct wishes *wishes, bool with_lines, const char *fields);
/* Waits until one host has added the events, or all have refused, or it has taken too long. */
bool wishes_add_events(struct wishes *wishes, const struct event_addition *addition,
                       struct event_range *numbers, struct error *error);
void wishes_remove_events(struct wishes *wishes, size_t number);

/* The rest is for the reader thread. This bell rings at each change. */
int wishes_bell(const struct wishes *wishes);
/* Returns the request for a host, as a line. Free it with g_free(). */
char *wishes_request(struct wishes *wishes, size_t host, bool stops);
/*
 * Takes a host's answer; `refusal` is NULL if it has the events, as `numbers`. Returns whether the
 * user would not hear of the refusal otherwise, since other hosts were asked too.
 */
bool wishes_take_answer(struct wishes *wishes, size_t host, uint64_t serial,
                        struct event_range numbers, const char *refusal);
/* A host that is down cannot answer, and when it returns its PIDs may be other processes'. */
void wishes_set_up(struct wishes *wishes, size_t host, bool is_up);
