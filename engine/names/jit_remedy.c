#include "engine/names/jit_remedy.h"

#include <glib.h>

#define NODE "start node with --perf-basic-prof (or --perf-prof)"
#define JAVA                                                                                       \
    "run `jcmd PID Compiler.perfmap` (Java 17 or later), now and after more code is compiled"

static const struct {
    const char *prefix, *remedy;
} runtimes[] = {
    {"node", NODE},
    {"libnode.so", NODE},
    {"libjvm.so", JAVA},
    {"libcoreclr.so", "start the program with DOTNET_PerfMapEnabled=1"},
    {"beam.smp", "start erl with +JPperf true"},
    {"libruby", "start ruby with --yjit-perf"},
    {"opcache.so", "set opcache.jit_debug=0x10"},
    {"libjulia", "start julia with ENABLE_JITPROFILING=1"},
};

const char *jit_remedy_for(const char *file_name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (g_str_has_prefix(file_name, runtimes[i].prefix))
            return runtimes[i].remedy;
    return NULL;
}

bool jit_remedy_is_repeated(const char *remedy)
{
    return g_strcmp0(remedy, JAVA) == 0;
}
