#include "symbols/root.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "symbols/rights.h"

enum { MAX_DEPTH = 128, MAX_LINKS = 40 };

struct root {
    bool is_own;
    int fd;     /* of another root than viewer's own, which it keeps after its processes end */
    char *name; /* its path outside: that of a chroot, and "/" in another mount namespace */
    uid_t owner;
};

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Free with g_free(). */
static char *path_of_descriptor(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_file_read_link(link, NULL) ?: g_strdup("/");
}

/* Another mount namespace can have the very same top folder, with other mounts below it. */
static bool is_own_root(const char *directory)
{
    if (g_str_equal(directory, "/"))
        return true;
    g_autofree char *process = g_path_get_dirname(directory);
    g_autofree char *mounts = g_build_filename(process, "ns/mnt", NULL);
    struct stat theirs, ours;
    return stat(directory, &theirs) == 0 && stat("/", &ours) == 0 &&
           is_same_inode(&theirs, &ours) && stat(mounts, &theirs) == 0 &&
           stat("/proc/self/ns/mnt", &ours) == 0 && is_same_inode(&theirs, &ours);
}

struct root *root_new(const char *directory, uid_t owner)
{
    struct root *root = g_new(struct root, 1);
    root->is_own = is_own_root(directory);
    root->fd = root->is_own ? -1 : open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    root->name = root->fd < 0 ? g_strdup("/") : path_of_descriptor(root->fd);
    root->owner = owner;
    return root;
}

void root_free(struct root *root)
{
    if (!root)
        return;
    if (root->fd >= 0)
        close(root->fd);
    g_free(root->name);
    g_free(root);
}

bool root_is_own(const struct root *root)
{
    return root->is_own;
}

uid_t root_owner(const struct root *root)
{
    return root->owner;
}

/* What follows the root's own name in a path from outside, or NULL if the path leads elsewhere. */
static const char *part_inside(const struct root *root, const char *path)
{
    if (g_str_equal(root->name, "/"))
        return path;
    size_t length = strlen(root->name);
    return g_str_has_prefix(path, root->name) && path[length] == '/' ? path + length : NULL;
}

char *root_path_of(const struct root *root, const struct elf_file *file)
{
    g_autofree char *path = path_of_descriptor(file->fd);
    return g_strdup(part_inside(root, path) ?: path);
}

static bool holds_file(const struct root *root, const char *path, const struct elf_file *file)
{
    int fd = root_open_as(root, 0, path);
    if (fd < 0)
        return false;
    struct stat status;
    bool holds = fstat(fd, &status) == 0 && is_same_inode(&status, &file->status);
    close(fd);
    return holds;
}

struct root *root_of_binary(const struct elf_file *file, const char *path,
                            const struct process_ref *process_ref)
{
    uid_t owner = file->status.st_uid;
    g_autofree char *directory = process_ref_root(process_ref),
                    *process = process_ref_directory(process_ref);
    if (directory) {
        struct root *root = root_new(directory, owner);
        g_autofree char *outside = path_of_descriptor(file->fd);
        /* A daemon can enter a chroot that its program is not in. An ancestor, which stands in for
         * a process that has ended, can be outside that one's container. */
        bool is_reachable = root->is_own || root->fd >= 0;
        if (is_reachable &&
            (process ? part_inside(root, outside) != NULL : holds_file(root, path, file)))
            return root;
        root_free(root);
    }
    struct root *own = root_new("/", owner);
    /* A binary from elsewhere has no rights here, even if it is root's. */
    if (!holds_file(own, path, file))
        own->owner = ANY_USER;
    return own;
}

/* A look-up under way. openat2() could confine it, but only from Linux 5.6, and only as viewer. */
struct lookup {
    int steps[MAX_DEPTH]; /* O_PATH descriptors, from the root to where it has got */
    size_t depth;
    GString *rest;
    unsigned links;
};

static void go_up_to(struct lookup *lookup, size_t depth)
{
    while (lookup->depth > depth)
        close(lookup->steps[--lookup->depth]);
}

/* Puts the text of the link that is the last step in its place. */
static bool follow_link(struct lookup *lookup)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(lookup->steps[lookup->depth - 1], "", target, sizeof target);
    if (length <= 0 || ++lookup->links > MAX_LINKS)
        return false;
    go_up_to(lookup, *target == '/' ? 1 : lookup->depth - 1);
    g_string_prepend_len(g_string_prepend_c(lookup->rest, '/'), target, length);
    return true;
}

static bool take_step(struct lookup *lookup, const char *name, uid_t reader)
{
    int folder = lookup->steps[lookup->depth - 1];
    if (!*name || g_str_equal(name, "."))
        return true;
    if (lookup->depth == MAX_DEPTH || !rights_allow(reader, folder, X_OK))
        return false;
    if (g_str_equal(name, "..")) {
        go_up_to(lookup, MAX(lookup->depth - 1, 1));
        return true;
    }
    int next = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0)
        return false;
    lookup->steps[lookup->depth++] = next;
    struct stat status;
    return fstat(next, &status) == 0 && (!S_ISLNK(status.st_mode) || follow_link(lookup));
}

/* The kernel's own files look regular, but they answer by who asks, and reading can use them up. */
static bool is_kernel_file(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
           system.f_type == TRACEFS_MAGIC;
}

static int open_last_step(const struct lookup *lookup, uid_t reader)
{
    int last = lookup->steps[lookup->depth - 1];
    if (is_kernel_file(last) || !rights_allow(reader, last, R_OK))
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", last);
    return file_open_regular(path);
}

int root_open_as(const struct root *root, uid_t reader, const char *path)
{
    int top = root->is_own ? open("/", O_PATH | O_CLOEXEC) : fcntl(root->fd, F_DUPFD_CLOEXEC, 0);
    if (top < 0)
        return -1;
    g_autoptr(GString) rest = g_string_new(NULL);
    if (root->is_own && *path != '/') {
        g_autofree char *here = g_get_current_dir();
        g_string_printf(rest, "%s/", here);
    }
    struct lookup lookup = {.steps = {top}, .depth = 1, .rest = g_string_append(rest, path)};
    bool found = strlen(path) < PATH_MAX;
    while (found && rest->len) {
        size_t length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));
        found = take_step(&lookup, name, reader);
    }
    int fd = found ? open_last_step(&lookup, reader) : -1;
    go_up_to(&lookup, 0);
    return fd;
}

int root_open(const struct root *root, const char *path)
{
    return root_open_as(root, root->owner, path);
}
