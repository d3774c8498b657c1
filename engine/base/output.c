#include "engine/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40, COPY_SIZE = 1 << 30 };

/* A path being resolved, one name at a time, so that no link is followed unseen. */
struct walk {
    int folder;
    char *name;         /* in that folder */
    struct stat status; /* of what has that name; all zeroes if nothing has */
    int links;
    bool makes_folders, follows_last;
    bool has_arrived;
    bool met_foreign_link; /* then `name` is the link's */
};

static void walk_destroy(struct walk *walk)
{
    int cause = errno;
    if (walk->name && walk->folder >= 0)
        close(walk->folder);
    g_free(walk->name);
    errno = cause;
}

typedef struct walk Walk;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_destroy)

static bool enter_folder(struct walk *walk, const char *name, int flags)
{
    int folder = openat(walk->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    if (folder < 0)
        return false;
    if (walk->folder >= 0)
        close(walk->folder);
    walk->folder = folder;
    return true;
}

/* In a user namespace, root's links belong to whoever appears to own "/". */
static bool is_trusted(uid_t owner)
{
    struct stat root;
    return owner == geteuid() || owner == 0 || (stat("/", &root) == 0 && owner == root.st_uid);
}

/* Only the kernel can follow the links of /proc: their text need not be a path. */
static bool is_in_proc(int folder)
{
    struct statfs status;
    return fstatfs(folder, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Fills in the status, and for a link its text, from one descriptor so that the two agree. */
static bool look_up(struct walk *walk, char target[PATH_MAX])
{
    walk->status = (struct stat){0};
    int fd = openat(walk->folder, walk->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    bool found = fstat(fd, &walk->status) == 0 &&
                 (!S_ISLNK(walk->status.st_mode) || readlinkat(fd, "", target, PATH_MAX - 1) > 0);
    close(fd);
    return found;
}

/* Takes the first name off `rest`. If it is a link, its text takes its place there. */
static bool walk_name(struct walk *walk, GString *rest)
{
    size_t length = strcspn(rest->str, "/");
    bool is_last = length == rest->len;
    g_free(walk->name);
    walk->name = length ? g_strndup(rest->str, length) : g_strdup(".");
    g_string_erase(rest, 0, (gssize)(length + !is_last));
    char target[PATH_MAX] = "";
    if (!look_up(walk, target))
        return false;
    bool is_link = S_ISLNK(walk->status.st_mode);
    walk->has_arrived = is_last;
    if (is_last && !(is_link && walk->follows_last))
        return true;
    if (!is_link) {
        if (!walk->status.st_mode && walk->makes_folders &&
            mkdirat(walk->folder, walk->name, 0700) != 0 && errno != EEXIST)
            return false;
        return enter_folder(walk, walk->name, O_NOFOLLOW);
    }
    walk->met_foreign_link = !is_trusted(walk->status.st_uid);
    if (walk->met_foreign_link || ++walk->links > MOST_LINKS) {
        errno = ELOOP;
        return false;
    }
    if (is_in_proc(walk->folder))
        return is_last || enter_folder(walk, walk->name, 0);
    walk->has_arrived = false;
    g_string_prepend(rest, is_last ? "" : "/");
    g_string_prepend(rest, target);
    return *target != '/' || enter_folder(walk, "/", 0);
}

static bool walk_path(struct walk *walk, const char *path)
{
    g_autoptr(GString) rest = g_string_new(path);
    bool is_sound = enter_folder(walk, *path == '/' ? "/" : ".", 0);
    while (is_sound && !walk->has_arrived)
        is_sound = walk_name(walk, rest);
    return is_sound;
}

/* Ends in the folder that holds the last name, which need not exist. */
static bool resolve(struct walk *walk, const char *path, struct error *error)
{
    walk->folder = AT_FDCWD;
    walk->name = g_strdup("");
    errno = ENOENT;
    if (*path && walk_path(walk, path))
        return true;
    if (!walk->met_foreign_link)
        return error_errno(error, "cannot write %s", path);
    error_set(error, "cannot write %s: %s is another user's symbolic link", path, walk->name);
    return error_remedy(error, "if you trust it, give the path that it leads to");
}

static char *temporary_name(void)
{
    return g_strdup_printf(".viewer-%08x%08x", g_random_int(), g_random_int());
}

static int create_file(int folder, const char *name)
{
    return openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* FAT, NFS and most of FUSE have no O_TMPFILE. */
static int create_nameless_file(int folder)
{
    int fd = openat(folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    g_autofree char *name = temporary_name();
    fd = create_file(folder, name);
    if (fd >= 0)
        unlinkat(folder, name, 0);
    return fd;
}

static bool open_stream(struct output *output, int fd, struct error *error)
{
    output->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
    return output->stream || error_errno(error, "cannot write %s", output->path);
}

/* Takes over the walk's folder and name. */
static bool open_draft(struct output *output, struct walk *walk, struct error *error)
{
    output->folder = walk->folder;
    output->name = g_steal_pointer(&walk->name);
    output->is_draft = true;
    return open_stream(output, create_nameless_file(output->folder), error);
}

static bool is_replaceable(const struct walk *walk)
{
    return !walk->status.st_mode || S_ISREG(walk->status.st_mode);
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    if (!path || g_str_equal(path, "-")) {
        *output = (struct output){.stream = stdout, .path = g_strdup("standard output")};
        return true;
    }
    *output = (struct output){.path = g_strdup(path)};
    g_auto(Walk) walk = {.follows_last = true};
    if (!resolve(&walk, path, error))
        return false;
    if (is_replaceable(&walk))
        return open_draft(output, &walk, error);
    /* O_CREAT has the kernel apply fs.protected_fifos. A link that is left is one of /proc. */
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC;
    if (!S_ISLNK(walk.status.st_mode))
        flags |= O_NOFOLLOW;
    return open_stream(output, openat(walk.folder, walk.name, flags, 0600), error);
}

bool output_open_regular(struct output *output, const char *path, struct error *error)
{
    *output = (struct output){.path = g_strdup(path)};
    g_auto(Walk) walk = {.follows_last = true};
    if (!resolve(&walk, path, error))
        return false;
    if (!is_replaceable(&walk))
        return error_set(error, "cannot write %s: it is not a regular file", path);
    return open_draft(output, &walk, error);
}

bool output_open_new(struct output *output, const char *stem, const char *extension,
                     struct error *error)
{
    *output = (struct output){.path = g_strconcat(stem, extension, NULL), .extension = extension};
    g_auto(Walk) walk = {0};
    return resolve(&walk, output->path, error) && open_draft(output, &walk, error);
}

/* Where the draft cannot be linked, a copy takes its place behind the stream. */
static bool link_draft(struct output *output, const char *name)
{
    int draft = fileno(output->stream);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", draft);
    if (linkat(AT_FDCWD, path, output->folder, name, AT_SYMLINK_FOLLOW) == 0)
        return true;
    int copy = create_file(output->folder, name);
    if (copy < 0)
        return false;
    off_t offset = 0;
    ssize_t size;
    do
        size = sendfile(copy, draft, &offset, COPY_SIZE);
    while (size > 0);
    bool copied = size == 0 && fsync(copy) == 0 && dup3(copy, draft, O_CLOEXEC) >= 0;
    close(copy);
    return copied;
}

/* Fails with EEXIST if the name is taken. */
static bool rename_exclusively(int folder, const char *from, const char *to)
{
    if (renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS and some of FUSE lack that flag, so an empty file reserves the name. */
    int reserved = create_file(folder, to);
    if (reserved < 0)
        return false;
    close(reserved);
    return renameat(folder, from, folder, to) == 0;
}

static void replace_suffix(char **name, size_t old_suffix_length, const char *suffix)
{
    g_autofree char *old = *name;
    *name = g_strdup_printf("%.*s%s", (int)(strlen(old) - old_suffix_length), old, suffix);
}

static bool take_free_name(struct output *output, const char *temporary)
{
    size_t suffix_length = strlen(output->extension);
    for (int number = 2; !rename_exclusively(output->folder, temporary, output->name); number++) {
        if (errno != EEXIST)
            return false;
        g_autofree char *suffix = g_strdup_printf("-%d%s", number, output->extension);
        replace_suffix(&output->name, suffix_length, suffix);
        replace_suffix(&output->path, suffix_length, suffix);
        suffix_length = strlen(suffix);
    }
    return true;
}

static bool replace_file(struct output *output, const char *temporary)
{
    g_autofree char *old = g_strconcat(output->name, ".old", NULL);
    if (output->keeps_old && renameat(output->folder, output->name, output->folder, old) != 0 &&
        errno != ENOENT)
        return false;
    return renameat(output->folder, temporary, output->folder, output->name) == 0;
}

static bool name_draft(struct output *output)
{
    g_autofree char *temporary = temporary_name();
    if (fsync(fileno(output->stream)) == 0 && link_draft(output, temporary) &&
        (output->extension ? take_free_name(output, temporary) : replace_file(output, temporary))) {
        output->is_draft = false;
        return true;
    }
    int cause = errno;
    unlinkat(output->folder, temporary, 0);
    errno = cause;
    return false;
}

bool output_publish(struct output *output, struct error *error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (output->is_draft && !name_draft(output)))
        return error_errno(error, "cannot write %s", output->path);
    return true;
}

bool output_close(struct output *output)
{
    if (output->name)
        close(output->folder);
    g_free(output->name);
    g_free(output->path);
    return !output->stream || output->stream == stdout || fclose(output->stream) == 0;
}

static bool is_same_inode(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool output_is_same_file(const char *path, const char *other)
{
    struct stat first, second;
    if (stat(path, &first) == 0 && stat(other, &second) == 0)
        return S_ISREG(first.st_mode) && is_same_inode(&first, &second);
    struct error ignored;
    g_auto(Walk) to_first = {.follows_last = true}, to_second = {.follows_last = true};
    if (!resolve(&to_first, path, &ignored) || !resolve(&to_second, other, &ignored))
        return false;
    if (fstat(to_first.folder, &first) != 0 || fstat(to_second.folder, &second) != 0)
        return false;
    return is_same_inode(&first, &second) && g_str_equal(to_first.name, to_second.name);
}

bool output_make_folder(const char *path, struct error *error)
{
    g_autofree char *inside = g_strconcat(path, "/", NULL);
    g_auto(Walk) walk = {.makes_folders = true};
    return resolve(&walk, *path ? inside : path, error) &&
           (faccessat(walk.folder, ".", W_OK, 0) == 0 ||
            error_errno(error, "cannot write in %s", path));
}

void output_remove(const char *path)
{
    struct error ignored;
    g_auto(Walk) walk = {0};
    if (resolve(&walk, path, &ignored))
        unlinkat(walk.folder, walk.name, 0);
}
