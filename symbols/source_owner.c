#include "symbols/source_owner.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "symbols/root.h"

static char *read_entry(const char *process, const char *name, size_t *size)
{
    g_autofree char *path = g_build_filename(process, name, NULL);
    char *contents = NULL;
    g_file_get_contents(path, &contents, size, NULL);
    return contents;
}

/* A setuid program may have just replaced the one that named the files. */
static bool may_have_gained_rights(const char *process)
{
    size_t size = 0;
    g_autofree Elf64_auxv_t *entries = (void *)read_entry(process, "auxv", &size);
    for (size_t i = 0; entries && i < size / sizeof *entries; i++)
        if (entries[i].a_type == AT_SECURE)
            return entries[i].a_un.a_val != 0;
    return true;
}

/* It is rounded up, so that a file from just before does not pass for a newer one. */
static time_t start_time(const char *stat_text)
{
    enum { START_FIELD = 20 }; /* counted from the end of the name */
    g_auto(GStrv) fields = g_strsplit(strrchr(stat_text, ')') ?: "", " ", 0);
    if (g_strv_length(fields) <= START_FIELD)
        return time(NULL);
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    time_t since_boot = g_ascii_strtoll(fields[START_FIELD], NULL, 10) / sysconf(_SC_CLK_TCK);
    return time(NULL) - uptime.tv_sec + since_boot + 2;
}

bool source_owner_find(struct source_owner *owner, const struct process_ref *process_ref)
{
    g_autofree char *process = process_ref_directory(process_ref);
    struct stat status;
    if (!process || stat(process, &status) != 0)
        return false;
    g_autofree char *link = g_build_filename(process, "cwd", NULL),
                    *top = g_build_filename(process, "root", NULL);
    g_autoptr(Root) root = root_new(top, ANY_USER);
    uid_t user = may_have_gained_rights(process) ? ANY_USER : status.st_uid;
    g_autofree char *stat_text = read_entry(process, "stat", NULL);
    /* Last, since it fails once the process has ended, and then so may all the rest have. */
    char *directory = stat_text ? g_file_read_link(link, NULL) : NULL;
    if (!directory)
        return false;
    source_owner_clear(owner);
    *owner = (struct source_owner){.directory = directory,
                                   .user = user,
                                   .started = start_time(stat_text),
                                   .shares_root = root_is_own(root)};
    return true;
}

void source_owner_clear(struct source_owner *owner)
{
    g_free(owner->directory);
    *owner = (struct source_owner){0};
}
