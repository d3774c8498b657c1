#include "engine/capture/strings.h"

#include <inttypes.h>
#include <unistd.h>

#include <strings.bpf.h>

#include "engine/capture/bpf_files.h"
#include "engine/capture/strings_protocol.h"
#include "engine/host/kernel.h"
#include "engine/model/batch.h"
#include "engine/model/tracepoint_format.h"
#include "symbols/cursor.h"

#define ENTRY_PREFIX "syscalls:sys_enter_"

/* Which arguments of one tracepoint are read. */
struct call {
    uint64_t id;
    unsigned arguments; /* a bit for each */
    uint32_t size;      /* of the kernel's own fields */
};

/* The latest string of one argument on one CPU. */
struct held_string {
    int32_t tid;
    char *text; /* NULL if it was not read, or has been used */
};

struct strings {
    struct bpf_object *object;
    int outputs;
    GPtrArray *links;
    GArray *calls;
    GArray *held; /* by CPU, and then by argument */
};

/* Returns the description with a field for each string that it lacks, or NULL if there is none. */
static char *describe_call(const struct event_spec *spec, struct call *call)
{
    if (!g_str_has_prefix(spec->name, ENTRY_PREFIX) || !spec->tracepoint_text ||
        strstr(spec->tracepoint_text, "__data_loc"))
        return NULL;
    struct tep_handle *tep = tep_alloc();
    const struct tep_event *format =
        tracepoint_format_parse(tep, "syscalls", spec->tracepoint_text);
    const struct tep_format_field *first = format ? format->format.fields : NULL;
    *call = (struct call){.id = spec->attr.config};
    for (const struct tep_format_field *field = first; field; field = field->next)
        call->size = (uint32_t)(field->offset + field->size);
    g_autoptr(GString) added = g_string_new(NULL);
    uint32_t offset = call->size;
    for (const struct tep_format_field *field = first; field; field = field->next) {
        /* gethostname() has a `name` too, which is yet to be written. */
        if (!tracepoint_argument_is_string(field) || g_str_has_suffix(spec->name, "_gethostname"))
            continue;
        call->arguments |= 1U << (unsigned)(field->offset - FIRST_ARGUMENT_OFFSET) / 8;
        g_string_append_printf(
            added, "\tfield:__data_loc char[] __%s_val;\toffset:%u;\tsize:4;\tsigned:0;\n",
            field->name, offset);
        offset += sizeof(uint32_t);
    }
    tep_free(tep);
    const char *end = strstr(spec->tracepoint_text, "\nprint fmt:");
    if (!added->len || !end)
        return NULL;
    return g_strdup_printf("%.*s%s%s", (int)(end - spec->tracepoint_text), spec->tracepoint_text,
                           added->str, end);
}

static void detach(void *link)
{
    LIBBPF(bpf_link__destroy)(link);
}

static void clear_held(void *held)
{
    g_free(((struct held_string *)held)->text);
}

static struct strings *load(struct error *error)
{
    struct bpf_object *object = bpf_file_load(&strings_walker, NULL, NULL, error);
    if (!object)
        return NULL;
    struct strings *strings = g_new(struct strings, 1);
    *strings = (struct strings){.object = object,
                                .outputs = LIBBPF(bpf_map__fd)(bpf_map_named(object, "outputs")),
                                .links = g_ptr_array_new_with_free_func(detach),
                                .calls = g_array_new(FALSE, FALSE, sizeof(struct call)),
                                .held = g_array_new(FALSE, TRUE, sizeof(struct held_string))};
    g_array_set_clear_func(strings->held, clear_held);
    return strings;
}

static const struct call *find_call(const struct strings *strings, uint64_t id)
{
    for (size_t i = 0; i < strings->calls->len; i++)
        if (g_array_index(strings->calls, struct call, i).id == id)
            return &g_array_index(strings->calls, struct call, i);
    return NULL;
}

static bool attach(struct strings *strings, const char *event, const struct call *call,
                   struct error *error)
{
    if (find_call(strings, call->id))
        return true;
    LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = call->arguments);
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_TRACEPOINT, call->id);
    /* A program on one descriptor runs for the tracepoint on all CPUs. The link takes it over. */
    int fd = kernel_open_event(&attr, getpid(), -1, -1);
    struct bpf_link *link =
        fd < 0 ? NULL
               : LIBBPF(bpf_program__attach_perf_event_opts)(
                     bpf_program_named(strings->object, "viewer_strings"), fd, &options);
    if (!link) {
        error_errno(error, "cannot attach a BPF program to %s", event);
        if (fd >= 0)
            close(fd);
        return false;
    }
    g_ptr_array_add(strings->links, link);
    g_array_append_vals(strings->calls, call, 1);
    return true;
}

struct strings *strings_new(struct event_specs *specs, GByteArray *notes)
{
    struct strings *strings = NULL;
    for (size_t i = 0; i < specs->list->len; i++) {
        struct event_spec *spec = specs_at(specs, i);
        struct call call;
        g_autofree char *description = describe_call(spec, &call);
        if (!description)
            continue;
        struct error error;
        strings = strings ?: load(&error);
        if (!strings || !attach(strings, spec->name, &call, &error)) {
            batch_note(notes, "no paths", error.remedy,
                       "on this kernel paths are read with BPF, so they show as addresses: %s",
                       error.message);
            break;
        }
        spec->tracepoint_text = specs_keep(specs, description);
    }
    return strings;
}

void strings_free(struct strings *strings)
{
    if (!strings)
        return;
    g_ptr_array_unref(strings->links);
    LIBBPF(bpf_object__close)(strings->object);
    g_array_unref(strings->calls);
    g_array_unref(strings->held);
    g_free(strings);
}

void strings_set_output(const struct strings *strings, int cpu, int fd)
{
    LIBBPF(bpf_map_update_elem)(strings->outputs, &cpu, &fd, BPF_ANY);
}

static struct held_string *held_at(struct strings *strings, unsigned cpu, unsigned argument)
{
    unsigned index = cpu * SYSCALL_ARGUMENT_COUNT + argument;
    if (index >= strings->held->len)
        g_array_set_size(strings->held, index + 1);
    return &g_array_index(strings->held, struct held_string, index);
}

void strings_hold(struct strings *strings, int cpu, const struct perf_event_header *raw)
{
    struct cursor in = cursor_over(raw, raw->size);
    const struct sample_start *start = cursor_take(&in, sizeof *start);
    size_t raw_size = cursor_u32(&in);
    size_t size = MAX(raw_size, sizeof(uint32_t)) - sizeof(uint32_t);
    uint32_t argument = cursor_u32(&in);
    const char *text = cursor_take(&in, size);
    if (in.failed)
        return;
    struct held_string *held = held_at(strings, (unsigned)cpu, argument % SYSCALL_ARGUMENT_COUNT);
    g_free(held->text);
    held->tid = start->tid;
    held->text = argument < SYSCALL_ARGUMENT_COUNT ? g_strndup(text, size) : NULL;
}

/* A string that could not be read stands as its address. The caller frees it. */
static char *take_string(struct strings *strings, const struct sample_record *sample,
                         unsigned argument)
{
    struct held_string *held = held_at(strings, sample->head.cpu, argument);
    if (held->text && held->tid == sample->head.tid)
        return g_steal_pointer(&held->text);
    const uint64_t *arguments = (const void *)((const char *)(sample + 1) + FIRST_ARGUMENT_OFFSET);
    return g_strdup_printf("0x%" PRIx64, arguments[argument]);
}

void strings_add_to(struct strings *strings, const struct event_kind *kind,
                    struct sample_record *sample)
{
    const struct call *call = kind->tracepoint ? find_call(strings, kind->attr.config) : NULL;
    if (!call || sample->raw_size < call->size)
        return;
    g_autoptr(GByteArray) raw = g_byte_array_new();
    g_byte_array_append(raw, (const void *)(sample + 1), call->size);
    g_byte_array_set_size(raw, call->size + 4 * (unsigned)__builtin_popcount(call->arguments));
    size_t place = call->size;
    for (unsigned argument = 0; argument < SYSCALL_ARGUMENT_COUNT; argument++) {
        if (!(call->arguments >> argument & 1))
            continue;
        g_autofree char *text = take_string(strings, sample, argument);
        uint32_t size = (uint32_t)strlen(text) + 1, location = size << 16 | raw->len;
        memcpy(raw->data + place, &location, sizeof location);
        place += sizeof location;
        g_byte_array_append(raw, (const void *)text, size);
    }
    /* As the kernel's, it fills whole words together with its size. */
    while ((raw->len + sizeof(uint32_t)) % 8)
        g_byte_array_append(raw, (const void *)"", 1);
    const char *stack = (const char *)sample_stack(sample);
    size_t stack_size = (size_t)((const char *)sample + sample->head.size - stack);
    size_t stack_offset = sizeof *sample + record_align(raw->len);
    if (stack_offset + stack_size > UINT16_MAX)
        return;
    memmove((char *)sample + stack_offset, stack, stack_size);
    memcpy(sample + 1, raw->data, raw->len);
    sample->raw_size = raw->len;
    sample->head.size = (uint32_t)(stack_offset + stack_size);
}
