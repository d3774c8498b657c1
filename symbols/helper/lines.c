/* From an address to its source lines, through the debug files of one binary. */

#include "symbols/helper/demangler.h"
#include "symbols/helper/line_table.h"
#include "symbols/helper/requests.h"

struct debug_info {
    struct dwarf_file *file, *shared;
    struct lines *lines; /* or NULL */
};

static void free_debug_info(void *pointer)
{
    struct debug_info *info = pointer;
    lines_free(info->lines);
    dwarf_file_free(info->shared);
    dwarf_file_free(info->file);
    g_free(info);
}

static struct dwarf_file *open_split(void *context G_GNUC_UNUSED, const char *directory,
                                     const char *name)
{
    g_autoptr(GByteArray) question = g_byte_array_new();
    message_add_optional(question, directory);
    message_add_optional(question, name);
    return dwarf_file_new(request_ask_for_file(question));
}

static struct debug_info *load_debug_info(struct request *request)
{
    struct debug_info *info = g_new0(struct debug_info, 1);
    info->file = dwarf_file_new(request_take_file(request, 0));
    info->shared = dwarf_file_new(request_take_file(request, 1));
    if (info->file)
        info->lines =
            lines_load(info->file, info->shared, (struct split_opener){.open = open_split});
    return info;
}

void serve_lines(struct request *request)
{
    if (!request->object) {
        request->object = load_debug_info(request);
        request->free_object = free_debug_info;
    }
    const struct debug_info *info = request->object;
    char *(*spell)(const char *) = cursor_u8(&request->arguments) ? demangle : g_strdup;
    while (request->arguments.left) {
        struct source_place places[MAX_INLINE_DEPTH];
        size_t depth = lines_find(info->lines, cursor_u64(&request->arguments), places);
        message_add_u8(request->reply, (uint8_t)depth);
        for (size_t i = 0; i < depth; i++) {
            g_autofree char *function = places[i].function ? spell(places[i].function) : NULL;
            message_add_optional(request->reply, function);
            message_add_optional(request->reply, places[i].directory);
            message_add_optional(request->reply, places[i].file);
            message_add_u32(request->reply, (uint32_t)places[i].line);
        }
    }
    message_add_u8(request->reply, lines_lack_split_unit(info->lines));
}
