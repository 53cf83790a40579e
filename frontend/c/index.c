/* What every region needs of a file's symbols, so that none has to go through them all. */
#include "frontend/c/unit.h"

void c_index_symbols(CUnit *unit)
{
    unit->by_name = pointer_table(g_ptr_array_unref);
    unit->constants = array_of(sizeof(Constant), NULL);
    unit->offsets = array_of(sizeof(Constant), NULL);
    g_hash_table_insert(unit->by_name, NULL, g_ptr_array_new());
    FOR_EACH (Symbol, symbol, unit->symbols) {
        if (!g_hash_table_contains(unit->by_name, symbol->name))
            g_hash_table_insert(unit->by_name, (gpointer)symbol->name, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(unit->by_name, symbol->name), symbol);
        if (symbol->has_value)
            g_array_append_val(unit->constants, ((Constant){symbol->number, symbol->value}));
        else if (symbol->type_text)
            g_array_append_val(unit->offsets, ((Constant){symbol->number, symbol->offset}));
    }
}

const GPtrArray *c_symbols_named(const CUnit *unit, const char *name)
{
    const GPtrArray *symbols = g_hash_table_lookup(unit->by_name, name);
    return symbols ? symbols : g_hash_table_lookup(unit->by_name, NULL);
}
