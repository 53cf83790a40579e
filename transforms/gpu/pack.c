#include "transforms/gpu/gpu.h"
#include "transforms/nest.h"
#include "tree/analysis/locality.h"
#include "tree/names.h"
#include "tree/tiles.h"

enum { LONGEST_PACKED_LOOP = 256, STRIP = 16 };

static GArray *strands_touching(const Program *program, const Place *place, const Array *array)
{
    GArray *strands = place_strands(place);
    for (guint k = strands->len; k-- > 0;) {
        const Statement *statement =
            program_statement(program, g_array_index(strands, Strand, k).statement);
        bool touches = false;
        for (guint a = 0; statement && a < statement->accesses->len; a++)
            touches |= statement_access(statement, a)->array == array;
        if (!touches)
            g_array_remove_index(strands, k);
    }
    return strands;
}

static bool runs_far_through(const Program *program, const GArray *strands, const Array *array,
                             unsigned depth)
{
    FOR_ITEMS (const Strand, strand, strands) {
        g_autoptr(isl_set) values = strand_values(strand);
        const long count = values ? loop_reach(values, depth, depth).count : 1;
        FOR_ITEMS (const Access, access, program_statement(program, strand->statement)->accesses)
            if (access->array == array && (count == 0 || count > LONGEST_PACKED_LOOP) &&
                access_step(strand, access, depth, NULL) != STEP_NONE)
                return true;
    }
    return false;
}

/* Moves the cursor to just inside its loop. */
static void move_inside(Edit *edit)
{
    if (edit->member + 1 < node_loop_count(edit->place->node))
        edit->member++;
    else
        edit_move(edit, place_child(edit->place, 0), 0);
}

static bool strip_mine(Edit *edit)
{
    edit_split(edit);
    g_auto(Nest) nest = nest_at(edit->place, 0);
    const Loop *loop = nest_loop(&nest, nest.cursor);
    g_autoptr(Formula) value =
        value_rounded(loop->value, STRIP * nest_stride(&nest, nest.cursor), 0);
    const Loop strips = {.name = name_derived(edit->program, loop->name, "t"), .value = value};
    return value &&
           edit_replace(edit, edit->place, node_band(&strips, 1, node_ref(edit->place->node)));
}

bool gpu_fit_pack(Edit *edit, const Array *array)
{
    const Program *program = edit_program(edit);
    g_autoptr(GArray) strands = strands_touching(program, edit->place, array);
    const Place *common = NULL;
    FOR_ITEMS (const Strand, strand, strands)
        common = common ? place_common(common, strand->leaf) : strand->leaf;
    for (unsigned depth = common ? common->depth : 0;
         depth-- > edit->place->depth + edit->member;) {
        const Place *band = place_band_at(common, depth);
        if (place_loop_at(common, depth)->gpu != GPU_NONE || !place_is_in_kernel(band) ||
            !runs_far_through(program, strands, array, depth))
            continue;
        edit_move(edit, place_ref(band), depth - band->depth);
        if (!loop_is_tile(&g_array_index(strands, Strand, 0), depth) && !strip_mine(edit))
            return false;
        move_inside(edit);
        break;
    }
    return true;
}
