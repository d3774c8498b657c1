#include "tui/report/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_open(struct output *output, const char *path, struct error *error)
{
    if (!path || g_str_equal(path, "-")) {
        *output = (struct output){stdout, g_strdup("standard output"), NULL};
        return true;
    }
    *output = (struct output){.path = g_strdup(path)};
    /* Renaming would replace a device, a pipe or a link where the user means what it leads to. */
    struct stat status;
    int fd;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    } else {
        g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
        fd = mkostemp(draft, O_CLOEXEC);
        output->draft = fd >= 0 ? g_steal_pointer(&draft) : NULL;
    }
    output->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
    return output->stream || error_errno(error, "cannot write %s", path);
}

bool output_publish(struct output *output, struct error *error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (output->draft &&
         (fsync(fileno(output->stream)) != 0 || rename(output->draft, output->path) != 0)))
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
