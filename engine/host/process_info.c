#include "engine/host/process_info.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include "engine/host/proc.h"

#define OMISSION " ... "

enum { MOST_READ = 128 * 1024, MAX_PASSWD_ENTRY = 4096, MOST_USERS = 4096 };

char *cmdline_join(const char *arguments, size_t size)
{
    /* A program that sets its title pads it with either. */
    while (size && (arguments[size - 1] == '\0' || arguments[size - 1] == ' '))
        size--;
    if (!size)
        return NULL;
    GString *line = g_string_new_len(arguments, (gssize)size);
    if (size > MAX_CMDLINE) {
        size_t end_size = (MAX_CMDLINE - strlen(OMISSION)) / 2;
        g_string_erase(line, (gssize)end_size, (gssize)(size - 2 * end_size));
        g_string_insert(line, (gssize)end_size, OMISSION);
    }
    for (size_t i = 0; i < line->len; i++)
        if (line->str[i] == '\0')
            line->str[i] = ' ';
    return g_string_free(line, FALSE);
}

char *process_cmdline(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    /* One read, so that all of it is from the same program. */
    g_autofree char *arguments = g_malloc(MOST_READ);
    ssize_t size = read(fd, arguments, MOST_READ);
    close(fd);
    return size > 0 ? cmdline_join(arguments, (size_t)size) : NULL;
}

GHashTable *user_names_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

const char *process_user(int32_t pid, GHashTable *user_names)
{
    int64_t user = proc_owner(pid);
    if (user < 0)
        return NULL;
    char *name = g_hash_table_lookup(user_names, GUINT_TO_POINTER(user));
    if (name)
        return name;
    char strings[MAX_PASSWD_ENTRY];
    struct passwd entry, *found = NULL;
    getpwuid_r((uid_t)user, &entry, strings, sizeof strings, &found);
    name = found ? g_strdup(found->pw_name) : g_strdup_printf("%u", (unsigned)user);
    if (g_hash_table_size(user_names) >= MOST_USERS)
        g_hash_table_remove_all(user_names);
    g_hash_table_insert(user_names, GUINT_TO_POINTER(user), name);
    return name;
}

static bool find_counter(const char *counters, const char *label, uint64_t *value)
{
    const char *line = strstr(counters, label);
    if (line)
        *value = strtoull(line + strlen(label), NULL, 10);
    return line != NULL;
}

bool process_io(int32_t pid, uint64_t *read_bytes, uint64_t *written_bytes)
{
    g_autofree char *counters = proc_read("/proc/%d/io", pid);
    return counters && find_counter(counters, "\nread_bytes:", read_bytes) &&
           find_counter(counters, "\nwrite_bytes:", written_bytes);
}
