/* Has the kernel fetch a probe's arguments, in the types that -s, --weight and --filter ask for. */
#pragma once

#include "engine/events/event_spec.h"
#include "engine/model/probe_arguments.h"

/* Where one argument is at one site. */
struct operand {
    char fetch[48]; /* in the syntax of tracefs, without a type */
    unsigned size;  /* 0 when the site has no such argument */
    bool is_signed, is_constant;
};

struct operands {
    struct operand at[ARGUMENTS];
};

enum calling_convention { CALLS_NATIVE, CALLS_GO, CALLS_I386 };

/* One argument of a tracepoint, whose sites must all give it the same type. */
struct argument {
    bool is_absent;                /* at some site */
    unsigned size;                 /* the widest of the sites' */
    bool is_signed, has_any_size;  /* the second while all sites have constants */
    bool is_mixed;                 /* the sites differ in size */
    bool is_int;                   /* the user says so */
    bool is_in_filter, is_matched; /* the second as a string */
    const char *shown_suffix;      /* of the string that -s asks for, or NULL */
};

struct arguments {
    struct argument at[ARGUMENTS];
    const char *filter; /* as typed, or NULL */
};

/* The six arguments at a function's first instruction. */
struct operands operands_at_entry(enum calling_convention convention);
/* The result, at an instruction that returns. */
struct operands operands_at_exit(enum calling_convention convention);

/* Reads what the user asks for. It borrows `filter`, which may be NULL. */
void arguments_init(struct arguments *arguments, const struct event_specs *specs,
                    const char *filter);
/* Every site must be admitted before any is defined. */
void arguments_admit(struct arguments *arguments, const struct operands *site);
/* Appends a site's part of its definition, with a space before each argument. */
void arguments_define(const struct arguments *arguments, const struct operands *site, GString *out);
/*
 * The filter in the kernel's terms, or NULL if there is none or it names an argument that the
 * tracepoint lacks. Free with g_free().
 */
char *arguments_filter(const struct arguments *arguments);
