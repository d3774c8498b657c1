#include "tui/report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool open_draft(struct output *output, struct error *error)
{
    g_autofree char *folder = g_path_get_dirname(output->path),
                    *draft = g_build_filename(folder, ".viewer-XXXXXX", NULL);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot write %s", output->path);
    output->draft = g_steal_pointer(&draft);
    output->stream = fdopen(fd, "w");
    return true;
}

bool output_open_new(struct output *output, const char *stem, const char *extension,
                     struct error *error)
{
    *output = (struct output){.path = g_strconcat(stem, extension, NULL), .extension = extension};
    return open_draft(output, error);
}

/* Unlike rename(), link() never replaces a file. */
static bool give_name(struct output *output)
{
    if (!output->extension)
        return rename(output->draft, output->path) == 0;
    g_autofree char *stem =
        g_strndup(output->path, strlen(output->path) - strlen(output->extension));
    for (int number = 2; link(output->draft, output->path) != 0; number++) {
        if (errno != EEXIST)
            return false;
        g_free(output->path);
        output->path = g_strdup_printf("%s-%d%s", stem, number, output->extension);
    }
    return unlink(output->draft) == 0;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    if (!path || g_str_equal(path, "-")) {
        *output = (struct output){stdout, .path = g_strdup("standard output")};
        return true;
    }
    *output = (struct output){.path = g_strdup(path)};
    /* Renaming would replace a device, a pipe or a link where the user means what it leads to. */
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return open_draft(output, error);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    output->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
    return output->stream || error_errno(error, "cannot write %s", path);
}

bool output_publish(struct output *output, struct error *error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (output->draft && (fsync(fileno(output->stream)) != 0 || !give_name(output))))
        return error_errno(error, "cannot write %s", output->path);
    g_clear_pointer(&output->draft, g_free);
    return true;
}

void output_close(struct output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft)
        unlink(output->draft);
    g_free(output->draft);
    g_free(output->path);
}
