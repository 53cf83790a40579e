#include "codegen/registers.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/analysis/locality.h"

/* More than a processor has, with room for what the compiler folds into its instructions. */
enum { MOST_REGISTERS = 128 };

/* One access of one call in a loop. */
typedef struct {
    Element element;
    const Access *access;
    const Code *call;
    GPtrArray *path; /* The code around the call, from the loop on. */
    bool is_sure;    /* It happens whenever the loops around it have iterations. */
    isl_set *known;  /* What holds at the call, once that has been needed. */
} Touch;

typedef struct {
    const Lowered *lowered;
    const GPtrArray *outer;
    GArray *touches;
    bool has_copies, has_doubt, has_loops;
} Survey;

static void register_clear(gpointer data)
{
    element_clear(&((Register *)data)->element);
}

GArray *registers_new(void)
{
    return array_of(sizeof(Register), register_clear);
}

static unsigned lanes_of(const Element *element, unsigned lanes)
{
    return element_mentions(element, LANE) ? lanes : 0;
}

const Register *old_registers_find(const GArray *registers, const Element *element, unsigned lanes)
{
    FOR_ITEMS (const Register, held, registers)
        if (element_equal(&held->element, element) && held->lanes == lanes_of(element, lanes))
            return held;
    return NULL;
}

static void touch_clear(gpointer data)
{
    Touch *touch = data;
    element_clear(&touch->element);
    g_ptr_array_unref(touch->path);
    isl_set_free(touch->known);
}

static void survey_clear(Survey *survey)
{
    g_array_unref(survey->touches);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static bool is_counter_from(const Expr *expr, const void *depth)
{
    return expr->kind == EXPR_COUNTER && expr->number >= *(const unsigned *)depth &&
           expr->number != LANE;
}

static void survey_code(Survey *survey, const Code *code, GPtrArray *path, bool is_sure)
{
    const Statement *statement =
        code->kind == CODE_CALL ? lowered_statement(survey->lowered, code->statement) : NULL;
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        const Touch touch = {element_of(survey->lowered, code, access),
                             access,
                             code,
                             g_ptr_array_copy(path, NULL, NULL),
                             is_sure && access->is_certain,
                             NULL};
        survey->has_doubt |=
            !touch.element.is_exact || lowered_outlet(survey->lowered, code->node, access);
        g_array_append_val(survey->touches, touch);
    }
    survey->has_copies |= code->is_copy;
    const unsigned *depth = path->len ? &((const Code *)path->pdata[0])->depth : NULL;
    const bool is_lane_loop = code->kind == CODE_FOR && code->depth == LANE;
    if (depth && code->kind != CODE_CALL && !is_lane_loop) {
        const Array *buffer =
            code->kind == CODE_MARK ? lowered_buffer(survey->lowered, code->node) : NULL;
        survey->has_doubt |= (buffer && buffer->rank > 0) || (code->loop && code->loop->parallel);
        survey->has_loops |= code->kind != CODE_IF && code->kind != CODE_MARK;
        is_sure &= code->kind == CODE_MARK ||
                   (code->kind == CODE_FOR && code->start &&
                    !expr_any(code->start, is_counter_from, depth) && code->condition->count == 2 &&
                    !expr_any(code->condition->operands[1], is_counter_from, depth));
    }
    const guint length = path->len;
    if (!is_lane_loop)
        g_ptr_array_add(path, (gpointer)code);
    for (guint k = 0; code->body && k < code->body->len; k++)
        survey_code(survey, code->body->pdata[k], path, is_sure);
    /* Nothing is assumed of the condition in the other branch. */
    g_ptr_array_set_size(path, (gint)length);
    for (guint k = 0; code->otherwise && k < code->otherwise->len; k++)
        survey_code(survey, code->otherwise->pdata[k], path, false);
}

static Survey survey_of(const Lowered *lowered, const GPtrArray *outer, const Code *loop)
{
    Survey survey = {
        .lowered = lowered, .outer = outer, .touches = array_of(sizeof(Touch), touch_clear)};
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    survey_code(&survey, loop, path, true);
    return survey;
}

/* What holds inside a piece of code, as far as it is affine. */
static isl_set *narrowed(TAKE isl_set *known, const Code *code)
{
    Affine affine = {.ctx = isl_set_get_ctx(known)};
    g_autoptr(Expr) counter = expr_indexed(EXPR_COUNTER, code->depth);
    const Operator relation = code->kind == CODE_LET && !code->is_split ? OP_EQUAL
                              : code->step < 0                          ? OP_LESS_EQUAL
                                                                        : OP_GREATER_EQUAL;
    g_autoptr(Expr) started =
        code->start ? expr_binary(relation, expr_ref(counter), expr_ref(code->start)) : NULL;
    const Expr *const facts[] = {started, code->kind == CODE_LET ? NULL : code->condition};
    for (size_t k = 0; k < G_N_ELEMENTS(facts); k++) {
        isl_set *fact = facts[k] ? affine_condition(&affine, facts[k], NULL) : NULL;
        known = fact ? isl_set_intersect(known, fact) : known;
    }
    return known;
}

static isl_set *known_at(isl_ctx *ctx, const GPtrArray *outer, const GPtrArray *inner)
{
    isl_set *known = any_parameters(ctx);
    FOR_EACH (const Code, code, outer)
        known = narrowed(known, code);
    for (guint k = 0; inner && k < inner->len; k++)
        known = narrowed(known, inner->pdata[k]);
    return known;
}

static Expr *other_lane(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_COUNTER && expr->number == LANE ? expr_indexed(EXPR_COUNTER, LANE + 1)
                                                              : NULL;
}

static Expr *lane_range(long counter, unsigned lanes)
{
    return expr_binary(
        OP_AND, expr_binary(OP_GREATER_EQUAL, expr_indexed(EXPR_COUNTER, counter), expr_number(0)),
        expr_binary(OP_LESS, expr_indexed(EXPR_COUNTER, counter), expr_number(MAX(lanes, 1))));
}

static bool never_meet(const Survey *survey, const Touch *held, Touch *other)
{
    g_autoptr(Expr) meeting = expr_binary(OP_AND, lane_range(LANE, held->call->lanes),
                                          lane_range(LANE + 1, other->call->lanes));
    for (guint k = 0; k < held->element.index->len; k++) {
        const Expr *subscript = held->element.index->pdata[k];
        long apart = 0;
        if (expr_difference(subscript, other->element.index->pdata[k], &apart) && apart != 0) {
            long slope = 0;
            if (expr_slope(subscript, EXPR_COUNTER, LANE, &slope) &&
                labs(apart) >= labs(slope) * MAX(held->call->lanes, other->call->lanes))
                return true;
        }
        meeting =
            expr_binary(OP_AND, meeting,
                        expr_binary(OP_EQUAL, expr_ref(subscript),
                                    expr_map(other->element.index->pdata[k], other_lane, NULL)));
    }
    isl_ctx *ctx = survey->lowered->program->ctx;
    isl_set *together = affine_condition(&(Affine){.ctx = ctx}, meeting, NULL);
    if (!other->known)
        other->known = known_at(ctx, survey->outer, other->path);
    return together && set_is_empty(isl_set_intersect(together, copy(other->known)));
}

/* Describes the register for the element of a touch. False if some other access may get at it. */
static bool gather(const Survey *survey, const Touch *touch, Register *result, size_t *uses)
{
    *result = (Register){.element = touch->element,
                         .lanes = lanes_of(&touch->element, touch->call->lanes),
                         .first = touch->call};
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_ITEMS (Touch, other, survey->touches) {
        if (other->element.array != touch->element.array)
            continue;
        if (!element_equal(&other->element, &touch->element) ||
            lanes_of(&other->element, other->call->lanes) != result->lanes) {
            g_ptr_array_add(others, other);
            continue;
        }
        result->is_read |= other->access->reads;
        result->is_written |= other->access->writes;
        result->first = (*uses)++ ? result->first : other->call;
    }
    FOR_EACH (Touch, other, others)
        if ((result->is_written || other->access->writes) && !never_meet(survey, touch, other))
            return false;
    return !result->lanes || !result->is_written || element_is_vector(&touch->element);
}

static void add_register(GArray *registers, const Register *found)
{
    g_ptr_array_ref(found->element.index);
    g_array_append_vals(registers, found, 1);
}

static bool is_candidate(const Touch *touch, const GArray *held, const GArray *found)
{
    return touch->is_sure && touch->element.index->len > 0 && found->len < MOST_REGISTERS &&
           has_vector_type(touch->element.array->element) &&
           !old_registers_find(held, &touch->element, touch->call->lanes) &&
           !old_registers_find(found, &touch->element, touch->call->lanes);
}

static bool is_invariant(const Touch *touch, const Code *loop)
{
    FOR_EACH (const Expr, subscript, touch->element.index)
        if (expr_any(subscript, is_counter_from, &loop->depth))
            return false;
    return true;
}

/* Adds to the guard that each loop around the touch has iterations, unless that is known. */
static void require_iterations(const Survey *survey, const Touch *touch, Expr **guard)
{
    isl_ctx *ctx = survey->lowered->program->ctx;
    FOR_EACH (const Code, code, touch->path) {
        if (code->kind != CODE_FOR)
            continue;
        Expr *values[COUNTER_COUNT] = {0};
        values[code->depth] = code->start;
        g_autoptr(Expr) entered =
            expr_substitute(code->condition, EXPR_COUNTER, values, COUNTER_COUNT);
        if (expr_requires(*guard, entered))
            continue;
        isl_set *skipped =
            isl_set_complement(affine_condition(&(Affine){.ctx = ctx}, entered, NULL));
        if (!skipped ||
            !set_is_empty(isl_set_intersect(skipped, known_at(ctx, survey->outer, NULL))))
            *guard = expr_join(OP_AND, *guard, expr_ref(entered));
    }
}

/* The guard skips the whole loop, which is right only if an empty inner loop leaves nothing to do.
 */
static bool is_in_only_nest(const Touch *touch)
{
    bool has_siblings = false;
    FOR_EACH (const Code, code, touch->path) {
        if (code->kind == CODE_FOR && has_siblings)
            return false;
        has_siblings |= code->body->len > 1;
    }
    return true;
}

GArray *old_registers_across(const Lowered *lowered, const GPtrArray *path, const Code *loop,
                             const GArray *held, Expr **guard)
{
    GArray *found = registers_new();
    g_auto(Survey) survey = survey_of(lowered, path, loop);
    const GPtrArray *loops = NULL;
    FOR_ITEMS (const Touch, touch, survey.touches) {
        Register candidate;
        size_t uses = 0;
        if (survey.has_doubt || !is_candidate(touch, held, found) || !is_invariant(touch, loop))
            continue;
        if (!is_in_only_nest(touch) || !gather(&survey, touch, &candidate, &uses))
            continue;
        if (!loops || loops->len != touch->path->len)
            require_iterations(&survey, touch, guard);
        loops = touch->path;
        add_register(found, &candidate);
    }
    return found;
}

GArray *old_registers_within(const Lowered *lowered, const GPtrArray *path, const Code *loop,
                             const GArray *held)
{
    GArray *found = registers_new();
    g_auto(Survey) survey = survey_of(lowered, path, loop);
    FOR_ITEMS (const Touch, touch, survey.touches) {
        Register candidate;
        size_t uses = 0;
        if (survey.has_copies && !survey.has_doubt && !survey.has_loops &&
            is_candidate(touch, held, found) && !touch->access->writes &&
            gather(&survey, touch, &candidate, &uses) && uses > 1 && !candidate.is_written)
            add_register(found, &candidate);
    }
    return found;
}

GArray *old_registers_reduced(const Lowered *lowered, const Code *loop, Expr **guard)
{
    GArray *found = registers_new();
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    g_auto(Survey) survey = survey_of(lowered, nothing, loop);
    FOR_ITEMS (const Touch, touch, survey.touches) {
        const Element *element = &touch->element;
        const bool is_scalar = element->is_exact && element->index->len == 0;
        if (!touch->access->reduction ||
            !names_contain(lowered->tree->reassociated, touch->access->array->spelling) ||
            old_registers_find(found, element, 0) || !element->is_exact ||
            !is_invariant(touch, loop) || element_mentions(element, LANE) ||
            !(is_scalar || (touch->is_sure && touch->path->len == 1)))
            continue;
        bool is_inside = false;
        FOR_EACH (const Code, code, touch->path)
            is_inside |=
                code->kind == CODE_MARK && lowered_buffer(lowered, code->node) == element->array;
        if (is_inside)
            continue;
        if (!is_scalar)
            require_iterations(&survey, touch, guard);
        add_register(found, &(Register){.element = *element,
                                        .is_written = true,
                                        .reduction = touch->access->reduction});
    }
    return found;
}
