#include "tree/directive.h"

ThreadDirective *directive_new(void)
{
    ThreadDirective *directive = g_new(ThreadDirective, 1);
    *directive = (ThreadDirective){.clauses = g_intern_static_string(""),
                                   .items = array_of(sizeof(SharedItem), NULL),
                                   .count = 1};
    return directive;
}

void directive_free(ThreadDirective *directive)
{
    g_array_unref(directive->items);
    g_free(directive);
}

const SharedItem *directive_copy_of(const ThreadDirective *directive, long variable)
{
    if (!directive || !variable)
        return NULL;
    FOR_ITEMS (const SharedItem, item, directive->items)
        if (item->variable == variable && item->sharing != SHARING_SHARED)
            return item;
    return NULL;
}
