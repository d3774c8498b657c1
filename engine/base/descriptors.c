#include "engine/base/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 20 };

bool descriptors_are_spare(void)
{
    int spare = 0;
    for (int fd = getdtablesize() - 1; fd >= 0 && spare < SPARE_DESCRIPTORS; fd--)
        spare += fcntl(fd, F_GETFD) < 0;
    return spare == SPARE_DESCRIPTORS;
}
