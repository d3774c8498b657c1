#include "tui/screen/footer.h"

#include "tui/screen/actions.h"
#include "tui/screen/views.h"

static void perform(struct screen *screen, const void *action)
{
    action_perform(screen, action);
}

/* A key that is only for hosts is hinted at where they are listed. */
static bool is_worth_a_hint(struct screen *screen, const struct action *action)
{
    return action->views != IN(VIEW_HOSTS) || screen_place(screen)->view == &views[VIEW_HOSTS];
}

static void draw_hints(struct screen *screen, struct pen pen)
{
    for (unsigned rank = 1; rank <= LAST_HINT; rank++) {
        for (const struct action *action = actions; action->help; action++) {
            if (action->hint_rank != rank || !is_worth_a_hint(screen, action) ||
                text_width(action->label) + text_width(action->hint) + 2 > pen_room(&pen))
                continue;
            int x = pen.x + 1;
            pen_print(&pen, STYLE_ACCENT, " %s", action->label);
            pen_print(&pen, STYLE_PLAIN, " %s", action->hint);
            screen_add_hotspot(screen, &pen, x, perform, action);
            pen.x++;
        }
    }
}

static void draw_search(struct screen *screen, struct pen pen)
{
    g_autoptr(Text) search = text_new(screen_place(screen)->search);
    pen_text(&pen, STYLE_ACCENT, " /");
    pen_text(&pen, STYLE_BOLD, search->chars);
    pen_text(&pen, screen->searching ? STYLE_SELECTED : STYLE_PLAIN, " ");
    const struct pane *pane = screen_place(screen)->view->pane;
    const struct measure *all = &screen->snapshot->totals[screen->query.event];
    uint64_t whole = screen->snapshot->calls ? all->total : all->weight;
    if (*search->chars && pane->matched)
        pen_print(&pen, STYLE_PLAIN, "  %s matches",
                  show_percent(percent_of(pane->matched(screen), whole)).chars);
    pen_text(&pen, STYLE_DIM, screen->searching ? "  Enter keeps, Esc clears" : "  Esc clears");
}

void footer_draw(struct screen *screen, struct pen pen)
{
    if (screen->message)
        pen_print(&pen, STYLE_WARM, " %s", screen->message->chars);
    else if (screen->searching || *screen_place(screen)->search)
        draw_search(screen, pen);
    else
        draw_hints(screen, pen);
}
