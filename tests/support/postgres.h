/* A PostgreSQL server of the test's own. Its user is `test`, and its socket is in $SCRATCH. */
#pragma once

struct postgres {
    const char *bin; /* the folder of its programs */
    int pid;
};

/* Returns once it accepts connections. It skips the test where postgres is not installed. */
struct postgres postgres_start(void);
