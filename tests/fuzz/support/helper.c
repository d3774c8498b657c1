#include "tests/fuzz/support/helper.h"

#include <unistd.h>

#include "symbols/helper/decoder.h"
#include "symbols/helper/requests.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(helper_call) __wrap_helper_call;
__typeof__(helper_start) __wrap_helper_start;
__typeof__(helper_forget) __wrap_helper_forget;
__typeof__(request_ask_for_file) __wrap_request_ask_for_file;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

GBytes *forged_reply;
static const struct helper_call *current;

/* An object's id is the address of the request that last served it. */
static struct request *request_of(const struct helper_object *object)
{
    return object ? GSIZE_TO_POINTER(object->id) : NULL;
}

static GBytes *forge(const struct helper_call *call)
{
    struct cursor question = message_cursor(forged_reply);
    int fd = call->open_file ? call->open_file(call->context, &question) : -1;
    if (fd >= 0)
        close(fd);
    return g_bytes_ref(forged_reply);
}

GBytes *__wrap_helper_call(const struct helper_call *call, const char **trouble G_GNUC_UNUSED)
{
    if (forged_reply)
        return forge(call);
    static bool has_capstone;
    if (!has_capstone)
        decoder_load();
    has_capstone = true;
    current = call;
    struct request *request = request_of(call->object) ?: g_new0(struct request, 1);
    if (call->arguments)
        request->arguments = cursor_over(call->arguments->data, call->arguments->len);
    for (size_t i = 0; i < MESSAGE_MOST_FILES; i++)
        request->files[i] = i < call->file_count && call->files[i] >= 0 ? dup(call->files[i]) : -1;
    request->reply = g_byte_array_new();
    request_handle(call->request, request);
    for (size_t i = 0; i < MESSAGE_MOST_FILES; i++)
        if (request->files[i] >= 0)
            close(request->files[i]);
    GBytes *reply = g_byte_array_free_to_bytes(request->reply);
    if (call->object)
        call->object->id = GPOINTER_TO_SIZE(request);
    else
        g_free(request);
    return reply;
}

void __wrap_helper_start(bool with_capstone G_GNUC_UNUSED)
{
}

void __wrap_helper_forget(struct helper_object *object)
{
    struct request *request = request_of(object);
    if (request && request->object)
        request->free_object(request->object);
    g_free(request);
    object->id = 0;
}

int __wrap_request_ask_for_file(const GByteArray *question)
{
    struct cursor in = cursor_over(question->data, question->len);
    return current->open_file(current->context, &in);
}

struct binary *fuzz_binary(const char *path)
{
    static struct binary_cache *cache;
    /* It remembers each file that the helper failed on, and all inputs can pass for one file. */
    if (cache)
        binary_cache_free(cache);
    cache = binary_cache_new();
    struct stat status;
    enum name_failure failure;
    g_assert(stat(path, &status) == 0);
    return binary_open(cache, &(struct origin){path, .inode = status.st_ino},
                       &(struct process_ref){0}, &failure);
}

static void read_symbol(void *context G_GNUC_UNUSED, size_t index G_GNUC_UNUSED,
                        enum name_failure failure, const struct symbol *symbol)
{
    g_assert((failure == NAME_FOUND) == (symbol->name != NULL));
    g_free(g_strdup(symbol->name));
}

static void read_places(void *context G_GNUC_UNUSED, size_t index G_GNUC_UNUSED,
                        const struct source_place *places, size_t depth)
{
    g_assert(depth && depth <= MAX_INLINE_DEPTH);
    for (size_t i = 0; i < depth; i++) {
        g_free(g_strdup(places[i].function));
        g_free(places[i].file ? source_place_path(&places[i]) : NULL);
    }
}

void fuzz_names(struct binary *binary, const uint64_t *addresses, size_t count)
{
    binary_find(binary, addresses, count, read_symbol, NULL);
}

void fuzz_lines(struct binary *binary, const uint64_t *addresses, size_t count)
{
    binary_lines(binary, addresses, count, read_places, NULL);
}
