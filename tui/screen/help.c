#include "tui/screen/help.h"

#include "tui/screen/actions.h"
#include "tui/screen/views.h"

G_STATIC_ASSERT(VIEWS <= 64);

static void list_own_keys(const struct view *view, help_line_taker *take, void *context)
{
    bool is_first = true;
    for (const struct action *action = actions; action->help; action++) {
        if (!(action->views & IN(view - views)))
            continue;
        if (is_first) {
            g_autofree char *heading = g_strdup_printf("In this view, %s", view->name);
            take(context, NULL, heading);
        }
        is_first = false;
        take(context, action->label, action->help);
    }
}

static void list_views(const struct screen *screen, help_line_taker *take, void *context)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (const struct view *view = views; view < views + VIEWS; view++)
        if (screen ? view_has_tab(view, screen) : view->hotkey != 0)
            g_string_append_printf(list, "%s%c %s", list->len ? ", " : "", view->hotkey,
                                   view->name);
    take(context, NULL, "See the same samples another way");
    take(context, "Tabs", list->str);
    take(context, "Mouse", "click a tab, a title or a row; drag on the timeline");
}

void help_list_keys(struct screen *screen, help_line_taker *take, void *context)
{
    uint64_t listed = 0;
    if (screen) {
        list_own_keys(screen_place(screen)->view, take, context);
        listed = IN(screen_place(screen)->view - views);
    }
    list_views(screen, take, context);
    for (const struct action *action = actions; action->help; action++) {
        bool is_heading = !action->keys[0];
        bool is_repeat = action_for(action->keys[0]) != action;
        if (is_heading || (action->label && !is_repeat && !(action->views & listed)))
            take(context, action->label, action->help);
    }
}
