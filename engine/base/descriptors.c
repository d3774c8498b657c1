#include "engine/base/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 20 };

bool descriptors_are_spare(void)
{
    int spare = 0;
    for (int fd = getdtablesize() - 1; fd >= 0 && spare < SPARE_DESCRIPTORS; fd--)
        spare += fcntl(fd, F_GETFD) < 0;
    return spare == SPARE_DESCRIPTORS;
}

size_t descriptors_raise_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max;
}
