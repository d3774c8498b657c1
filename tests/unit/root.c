#include "symbols/root.h"

#include <linux/posix_acl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tests/support/process.h"

enum { OWNER = 64123 };

static bool can_open(const struct root *root, const char *path)
{
    int fd = root_open(root, path);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static struct root *scratch_root(uid_t owner)
{
    return test_keep(root_new(scratch("top"), owner), (GDestroyNotify)root_free);
}

TEST(no_name_leads_out_of_a_root)
{
    must_run("cd $SCRATCH; mkdir -p top/in; touch outside top/in/file; ln -s $SCRATCH/outside "
             "top/absolute; ln -s ../outside top/relative; ln -s /in top/inward; ln -s loop "
             "top/loop; mkfifo top/fifo");
    const struct root *root = scratch_root(geteuid());
    static const char *const inside[] = {"/in/file", "in//./file", "/../../in/file", "/inward/file",
                                         "/inward/../in/file"};
    for (size_t i = 0; i < G_N_ELEMENTS(inside); i++)
        check(can_open(root, inside[i]), "%s", inside[i]);
    static const char *const refused[] = {
        "/../outside", "/in/../../outside", "/absolute", "/relative", "/loop", "/fifo", "/in", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        check(!can_open(root, refused[i]), "%s", refused[i]);
    require(!can_open(root, scratch("outside")));
}

TEST(the_owners_rights_hold_for_each_folder_and_the_file)
{
    needs_root();
    must_run("mkdir -m 755 $SCRATCH/top; cd $SCRATCH/top; umask 022; mkdir -m 700 closed; touch "
             "closed/file open secret own grouped; chmod 600 secret own; chown %d own; chmod 640 "
             "grouped; chgrp $(id -g nobody) grouped; ln -s closed/file link",
             OWNER);
    const struct root *root = scratch_root(OWNER);
    require(can_open(root, "/open") && can_open(root, "/own"));
    require(!can_open(root, "/secret") && !can_open(root, "/grouped"));
    require(!can_open(root, "/closed/file") && !can_open(root, "/link"));
    require(!can_open(root, "/closed/../open"));
    uid_t nobody = (uid_t)g_ascii_strtoull(must_run("id -u nobody"), NULL, 10);
    require(can_open(scratch_root(nobody), "/grouped"));
    require(can_open(scratch_root(0), "/closed/file"));
}

TEST(an_acl_grants_and_denies)
{
    needs_root();
    must_run("mkdir -m 755 $SCRATCH/top; touch $SCRATCH/top/file");
    const struct root *root = scratch_root(OWNER);
    for (uint16_t user_may = 0; user_may <= R_OK; user_may += R_OK) {
        const struct {
            uint32_t version;
            struct {
                uint16_t tag, rights;
                uint32_t id;
            } entries[5];
        } acl = {2,
                 {{ACL_USER_OBJ, R_OK, 0},
                  {ACL_USER, user_may, OWNER},
                  {ACL_GROUP_OBJ, 0, 0},
                  {ACL_MASK, R_OK, 0},
                  {ACL_OTHER, user_may ^ R_OK, 0}}};
        if (setxattr(scratch("top/file"), "system.posix_acl_access", &acl, sizeof acl, 0) != 0)
            test_skip("the scratch folder has no ACLs");
        assert_int_equal(can_open(root, "/file"), user_may != 0);
    }
}
