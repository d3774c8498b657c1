/* A call from viewer, as its handler in the helper sees it. */
#pragma once

#include "symbols/helper.h"

struct request {
    struct cursor arguments;
    int files[MESSAGE_MOST_FILES]; /* or -1; those that are not taken are closed afterwards */
    GByteArray *reply;
    /* What earlier calls with the same helper_object left, or NULL. The handler may set both. */
    void *object;
    GDestroyNotify free_object;
};

/* Runs the request's handler. */
void request_handle(enum helper_request kind, struct request *request);
/* Makes a descriptor the handler's to close. */
int request_take_file(struct request *request, size_t position);
/* Has viewer open a file, through the call's `open_file`. The handler owns the descriptor; or -1.
 */
int request_ask_for_file(const GByteArray *question);

/* The handlers. Each is described where viewer makes the call. */
void serve_demangle(struct request *request);
void serve_disassemble(struct request *request);
void serve_names(struct request *request);
void serve_lines(struct request *request);
void serve_unpack_symbols(struct request *request);
void serve_inflate(struct request *request);
void serve_sites(struct request *request);
void serve_cheap_sites(struct request *request);
void serve_is_exported(struct request *request);
void serve_address_of(struct request *request);
void serve_variable(struct request *request);
