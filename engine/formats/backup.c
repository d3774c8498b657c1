#include "engine/formats/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool move(const struct output *output, const char *from, const char *to)
{
    return renameat(output->folder, from, output->folder, to) == 0;
}

static bool exists(const struct output *output, const char *name)
{
    struct stat status;
    return fstatat(output->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_folder(const struct output *output, const char *name)
{
    struct stat status;
    return fstatat(output->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

static char *spare_name(const struct output *output, const char *kind)
{
    return g_strdup_printf("%s.%s-%08x", output->name, kind, g_random_int());
}

static void clear(struct backup *backup)
{
    g_free(backup->old);
    g_free(backup->older);
    *backup = (struct backup){0};
}

static void restore_earlier_files(const struct backup *backup, const struct output *output)
{
    if (backup->had_file && !exists(output, output->name))
        move(output, backup->old, output->name);
    if (backup->older && !exists(output, backup->old))
        move(output, backup->older, backup->old);
}

bool backup_publish(struct backup *backup, struct output *output)
{
    *backup = (struct backup){.old = g_strconcat(output->name, ".old", NULL),
                              .had_file = exists(output, output->name)};
    if (backup->had_file && is_folder(output, backup->old)) {
        clear(backup);
        errno = EISDIR;
        return false;
    }
    if (backup->had_file && exists(output, backup->old))
        backup->older = spare_name(output, "old");
    output->keeps_old = true;
    if ((!backup->older || move(output, backup->old, backup->older)) &&
        output_publish(output, &(struct error){0}))
        return true;
    int cause = errno;
    restore_earlier_files(backup, output);
    clear(backup);
    errno = cause;
    return false;
}

void backup_commit(struct backup *backup, const struct output *output)
{
    if (backup->older)
        unlinkat(output->folder, backup->older, 0);
    clear(backup);
}

char *backup_restore(struct backup *backup, const struct output *output, bool is_worth_keeping)
{
    char *kept = NULL;
    if (backup->old && !is_worth_keeping) {
        unlinkat(output->folder, output->name, 0);
    } else if (backup->had_file) {
        kept = spare_name(output, "failed");
        if (!move(output, output->name, kept))
            g_clear_pointer(&kept, g_free);
    }
    if (backup->old)
        restore_earlier_files(backup, output);
    clear(backup);
    return kept;
}
