#include "symbols/rights.h"

#include <errno.h>
#include <glib.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <nss.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "symbols/cursor.h"

enum { MAX_GROUPS = 1024, MAX_ACL = 8192, MAX_PASSWD_ENTRY = 4096 };

#ifdef STATIC_BUILD
/* A static program cannot safely load the modules of the machine's own C library. */
__attribute__((constructor)) static void use_only_files(void)
{
    static const char *const databases[] = {"passwd", "group", "initgroups"};
    for (size_t i = 0; i < G_N_ELEMENTS(databases); i++)
        __nss_configure_lookup(databases[i], "files");
}
#endif

static bool is_in_group(uid_t user, gid_t group)
{
    char strings[MAX_PASSWD_ENTRY];
    struct passwd entry, *found = NULL;
    gid_t groups[MAX_GROUPS];
    int count = MAX_GROUPS;
    if (getpwuid_r(user, &entry, strings, sizeof strings, &found) != 0 || !found)
        return false;
    getgrouplist(entry.pw_name, entry.pw_gid, groups, &count);
    for (int i = 0; i < MIN(count, MAX_GROUPS); i++)
        if (groups[i] == group)
            return true;
    return false;
}

/* Users come before groups in the list. The mode's group bits are the mask for both. */
static bool acl_allows(struct cursor acl, uid_t user, const struct stat *status, unsigned wanted)
{
    unsigned mask = status->st_mode >> 3;
    bool is_in_a_group = false;
    cursor_u32(&acl); /* the version */
    while (acl.left) {
        unsigned tag = cursor_u16(&acl), granted = cursor_u16(&acl) & mask;
        uint32_t id = cursor_u32(&acl);
        if (tag == ACL_USER && id == user)
            return granted & wanted;
        if ((tag == ACL_GROUP && is_in_group(user, id)) ||
            (tag == ACL_GROUP_OBJ && is_in_group(user, status->st_gid))) {
            if (granted & wanted)
                return true;
            is_in_a_group = true;
        }
    }
    return !is_in_a_group && status->st_mode & wanted;
}

bool rights_allow(uid_t user, int fd, unsigned wanted)
{
    struct stat status;
    if (user == 0)
        return true;
    if (fstat(fd, &status) != 0)
        return false;
    if (status.st_uid == user)
        return status.st_mode >> 6 & wanted;

    uint8_t acl[MAX_ACL];
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    ssize_t size = getxattr(path, "system.posix_acl_access", acl, sizeof acl);
    if (size > 0)
        return acl_allows(cursor_over(acl, (size_t)size), user, &status, wanted);
    if (size < 0 && errno == ERANGE)
        return false;
    bool group_may = status.st_mode >> 3 & wanted, others_may = status.st_mode & wanted;
    return group_may != others_may && is_in_group(user, status.st_gid) ? group_may : others_may;
}
