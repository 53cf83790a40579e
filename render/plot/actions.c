/* In the line of an action, `node` is its key, or 0 for a click in the row `first` and the column
 * `end`. */
#include "render/plot/actions.h"

static Line *add_action(Document *picture, int key, TAKE char *command)
{
    document_line(picture, (size_t)key, LINE_FOLDED);
    document_add(picture, STYLE_PLAIN, command);
    g_free(command);
    return document_at(picture, document_length(picture) - 1);
}

/* A click picks a point, and a second one lets it go. */
static void add_clicks(Document *picture, const Sight *sight, const Canvas *canvas)
{
    for (long k = 0; k < canvas->height * canvas->width; k++) {
        const Point *point = canvas->cells[k].point;
        if (!point)
            continue;
        Line *line = add_action(
            picture, 0,
            g_strconcat("plot arrows ", point == sight->picked ? "all" : point->name, NULL));
        line->first = (uint32_t)(k / canvas->width);
        line->end = (uint32_t)(k % canvas->width);
    }
}

/* The first kind that the plot has after those that show, or else all. */
static const char *next_kind(const Sight *sight)
{
    const unsigned hidden = sight->view->hidden_kinds;
    const int last = hidden ? g_bit_nth_msf(~hidden & ((2U << DEPENDENCE_GIVEN) - 1), -1) : -1;
    unsigned present = 0;
    FOR_ITEMS (const Arrow, arrow, sight->plot->arrows)
        present |= 1U << arrow->kind;
    const int next = g_bit_nth_lsf(present, last);
    return next < 0 ? "all" : dependence_kind_name((DependenceKind)next);
}

static void add_view_keys(Document *picture, const Sight *sight)
{
    static const char *const next_layouts[] = {"slices", "3d", "flat"};
    add_action(picture, 'v', g_strconcat("plot ", next_layouts[sight->view->layout], NULL));
    add_action(picture, 'f', g_strconcat("plot arrows ", next_kind(sight), NULL));
}

void actions_add(Document *picture, const Sight *sight, const Canvas *canvas)
{
    add_view_keys(picture, sight);
    add_clicks(picture, sight, canvas);
}

char *action_for_key(const Document *picture, int key)
{
    for (size_t k = 0; key > 0 && k < document_length(picture); k++)
        if (document_at(picture, k)->flags & LINE_FOLDED &&
            document_at(picture, k)->node == (uint32_t)key)
            return document_text_at(picture, k);
    return NULL;
}

/* A click just beside a point counts too. */
char *action_for_click(const Document *picture, long row, long column)
{
    for (long reach = 0; reach <= 1; reach++)
        for (size_t k = 0; k < document_length(picture); k++) {
            const Line *line = document_at(picture, k);
            if (line->flags & LINE_FOLDED && line->node == 0 && line->first == row &&
                labs(line->end - column) == reach)
                return document_text_at(picture, k);
        }
    return NULL;
}

size_t picture_length(const Document *picture)
{
    size_t length = 0;
    while (length < document_length(picture) &&
           !(document_at(picture, length)->flags & LINE_FOLDED))
        length++;
    return length;
}
