#include "tui/machine_info.h"

#include <fnmatch.h>
#include <stdio.h>

#include "engine/capture/abilities.h"
#include "engine/events/catalogue.h"

void list_events(const char *pattern)
{
    struct error problem;
    g_autoptr(GPtrArray) names = catalogue_list(&problem);
    for (size_t i = 0; i < names->len; i++)
        if (strcasestr(names->pdata[i], pattern) ||
            fnmatch(pattern, names->pdata[i], FNM_CASEFOLD) == 0)
            puts(names->pdata[i]);
    if (*problem.message)
        fprintf(stderr, "viewer: %s; %s\n", problem.message, problem.remedy);
}

bool list_abilities(struct error *error)
{
    struct ability abilities[ABILITIES];
    abilities_try(abilities);
    for (const struct ability *ability = abilities; ability < abilities + ABILITIES; ability++) {
        if (ability->works) {
            printf("%-18s yes\n", ability->name);
            continue;
        }
        printf("%-18s no   %s\n", ability->name, ability->obstacle.message);
        if (*ability->obstacle.remedy)
            printf("%24s%s\n", "", ability->obstacle.remedy);
    }
    *error = abilities->obstacle;
    return abilities->works;
}
