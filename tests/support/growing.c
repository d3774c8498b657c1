#include "tests/support/growing.h"

#include <stdlib.h>

struct growing watch_growth(const char *as, const char *options, const char *scene)
{
    must_run("cd $SCRATCH; rm -f go; mkfifo -m 666 go; cp %s growth", built("workloads/growth"));
    struct growing growing = {.workload =
                                  start("cd $SCRATCH; exec %s ./growth %s <>go", as, scene)};
    growing.viewer = start("exec %s $VIEWER --format json -d 0.2 -p %d %s", as,
                           await_ready(growing.workload), options);
    PATIENTLY ("viewer has not been running for half a second") {
        struct json_object *report = latest_report(growing.viewer);
        if (report && number_at(report, "/time") > 0.5)
            break;
    }
    must_run("echo >$SCRATCH/go");
    growing.kept = strtod(strstr(await_output(growing.workload, "kept "), "kept ") + 5, NULL);
    return growing;
}

struct json_object *latest_report(const struct child *viewer)
{
    g_autofree char *output = NULL;
    char *end =
        g_file_get_contents(viewer->out_path, &output, NULL, NULL) ? strrchr(output, '\n') : NULL;
    if (!end)
        return NULL;
    const char *before = g_strrstr_len(output, end - output, "\n");
    end[1] = '\0';
    return parse_report(before ? before + 1 : output);
}

double bytes_now(const struct child *viewer, const char *where)
{
    return sum_of(latest_report(viewer), "weight", where);
}
