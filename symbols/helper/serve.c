#include "symbols/helper/serve.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "symbols/helper.h"
#include "symbols/helper/confine.h"
#include "symbols/helper/decoder.h"
#include "symbols/helper/requests.h"

enum { SOCKET = STDIN_FILENO, LARGE_BLOCK = 2 << 20 };

struct kept_object {
    void *object;
    GDestroyNotify free;
};

/* GLib and libdw end the process when an allocation fails, and libelf goes on without the data. */
static void exit_if_out_of_memory(void)
{
    if (errno == ENOMEM)
        _exit(HELPER_EXIT_NO_MEMORY);
}

static void on_glib_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
                            const char *message, void *context G_GNUC_UNUSED)
{
    if (level & G_LOG_LEVEL_ERROR)
        _exit(strstr(message, "allocat") ? HELPER_EXIT_NO_MEMORY : EXIT_FAILURE);
}

/* The socket fails only when viewer has no more use for this process. */
static void read_all(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(SOCKET, (char *)bytes + done, size - done);
        if (got <= 0)
            _exit(EXIT_SUCCESS);
        done += (size_t)got;
    }
}

static void send_message(enum message_kind kind, const GByteArray *body)
{
    if (body->len > MESSAGE_MOST_BYTES)
        _exit(HELPER_EXIT_NO_MEMORY);
    struct message_header header = {.kind = kind, .size = body->len};
    struct iovec parts[] = {{&header, sizeof header}, {body->data, body->len}};
    ssize_t sent = writev(SOCKET, parts, G_N_ELEMENTS(parts));
    /* The demangler's timer can cut a long write short. */
    for (size_t done = 0; sent >= 0;) {
        done += (size_t)sent;
        if (done == sizeof header + body->len)
            return;
        g_assert(done >= sizeof header);
        sent = write(SOCKET, body->data + (done - sizeof header), sizeof header + body->len - done);
    }
    _exit(EXIT_SUCCESS);
}

static struct message_header receive_header(int files[MESSAGE_MOST_FILES])
{
    struct message_header header;
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(MESSAGE_MOST_FILES * sizeof(int))];
    } control = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof header},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(SOCKET, &message, MSG_WAITALL) != sizeof header)
        _exit(EXIT_SUCCESS);
    /* It is out of descriptors, and as with memory a new helper may have enough. */
    if (message.msg_flags & MSG_CTRUNC)
        _exit(HELPER_EXIT_NO_MEMORY);
    struct cursor attached = cursor_over(control.space + CMSG_LEN(0), sizeof control - CMSG_LEN(0));
    for (size_t i = 0; i < MESSAGE_MOST_FILES; i++)
        files[i] = header.files & 1U << i ? cursor_i32(&attached) : -1;
    return header;
}

int request_ask_for_file(const GByteArray *question)
{
    int files[MESSAGE_MOST_FILES];
    send_message(MESSAGE_WANTS_FILE, question);
    receive_header(files);
    return files[0];
}

static void free_kept_object(void *pointer)
{
    struct kept_object *kept = pointer;
    kept->free(kept->object);
    g_free(kept);
}

static void serve_message(GHashTable *objects)
{
    struct request request = {0};
    struct message_header header = receive_header(request.files);
    void *key = GSIZE_TO_POINTER(header.object);
    if (header.kind == MESSAGE_FORGET) {
        g_hash_table_remove(objects, key);
        malloc_trim(0);
        return;
    }
    g_autofree void *arguments = g_malloc(header.size);
    read_all(arguments, header.size);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    struct kept_object *kept = g_hash_table_lookup(objects, key);
    request.arguments = cursor_over(arguments, header.size);
    request.reply = reply;
    request.object = kept ? kept->object : NULL;

    errno = 0;
    request_handle(header.request, &request);
    exit_if_out_of_memory();
    send_message(MESSAGE_REPLY, reply);

    for (size_t i = 0; i < MESSAGE_MOST_FILES; i++)
        if (request.files[i] >= 0)
            close(request.files[i]);
    if (request.object && !kept) {
        g_assert(header.object && request.free_object);
        kept = g_new(struct kept_object, 1);
        *kept = (struct kept_object){request.object, request.free_object};
        g_hash_table_insert(objects, key, kept);
    }
}

void helper_main(int argc, char **argv)
{
    if (argc < 1 || !g_str_equal(argv[0], HELPER_NAME)) {
        helper_set_argument_count(argc);
        return;
    }
    if (g_strcmp0(argv[1], HELPER_WITH_CAPSTONE) == 0)
        decoder_load();
    if (!confine_process())
        _exit(HELPER_EXIT_UNCONFINED);
    /* Large tables, which are read only to be indexed, go back to the kernel at once. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK);
    g_log_set_default_handler(on_glib_message, NULL);
    atexit(exit_if_out_of_memory);
    GHashTable *objects = g_hash_table_new_full(NULL, NULL, NULL, free_kept_object);
    for (;;)
        serve_message(objects);
}
