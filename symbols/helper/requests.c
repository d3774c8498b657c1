#include "symbols/helper/requests.h"

static void (*const handlers[HELPER_REQUESTS])(struct request *request) = {
    [HELPER_DEMANGLE] = serve_demangle,
    [HELPER_DISASSEMBLE] = serve_disassemble,
    [HELPER_NAMES] = serve_names,
    [HELPER_LINES] = serve_lines,
    [HELPER_UNPACK_SYMBOLS] = serve_unpack_symbols,
    [HELPER_INFLATE] = serve_inflate,
    [HELPER_SITES] = serve_sites,
    [HELPER_CHEAP_SITES] = serve_cheap_sites,
    [HELPER_IS_EXPORTED] = serve_is_exported,
    [HELPER_ADDRESS_OF] = serve_address_of,
    [HELPER_VARIABLE] = serve_variable,
};

void request_handle(enum helper_request kind, struct request *request)
{
    g_assert(kind < HELPER_REQUESTS);
    handlers[kind](request);
}

int request_take_file(struct request *request, size_t position)
{
    int fd = request->files[position];
    request->files[position] = -1;
    return fd;
}
