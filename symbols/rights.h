/*
 * Another user's rights to a file. The kernel could tell only if viewer became that user, which
 * without root it cannot.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether the mode and the ACL of `fd`, which may be an O_PATH one, grant `user` R_OK or X_OK. The
 * user's groups are those in this machine's database.
 */
bool rights_allow(uid_t user, int fd, unsigned wanted);
