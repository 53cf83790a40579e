#include "codegen/passes/holding.h"

#include "codegen/passes/reduction.h"
#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/analysis/locality.h"

/* More than a processor has, with room for what the compiler folds into its instructions. */
enum { MOST_REGISTERS = 128 };

/* One operand of one instance in a loop. */
typedef struct {
    const Operand *operand;
    const Expr *element;
    const Stmt *instance;
    GPtrArray *path; /* The statements around the instance, from the loop on. */
    bool is_sure;    /* It happens whenever the loops around it have iterations. */
    isl_set *known;  /* What holds at the instance, once that has been needed. */
} Touch;

typedef struct {
    isl_ctx *ctx;
    const GPtrArray *outer;
    const Stmt *loop;
    GArray *touches;
    bool has_copies, has_loops;
    bool has_doubt; /* The touches may not tell all that happens to memory. */
} Survey;

static unsigned lanes_of(const Expr *element, unsigned lanes)
{
    return expr_mentions(element, EXPR_COUNTER, LANE) ? lanes : 0;
}

/* An inner loop's partial result hides that of an outer one. */
const Register *registers_find(const GArray *registers, const Expr *element, unsigned lanes)
{
    for (guint k = registers->len; k-- > 0;) {
        const Register *held = &g_array_index(registers, Register, k);
        if (element_is_same(held->element, element) && held->lanes == lanes_of(element, lanes))
            return held;
    }
    return NULL;
}

static void touch_clear(gpointer data)
{
    Touch *touch = data;
    g_ptr_array_unref(touch->path);
    isl_set_free(touch->known);
}

static void survey_clear(Survey *survey)
{
    g_array_unref(survey->touches);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static bool is_loop_counter_from(const Expr *expr, const void *depth)
{
    return is_counter_from_depth(expr, depth) && expr->number != LANE;
}

static bool is_invariant(const Survey *survey, const Expr *expr)
{
    return !expr_any(expr, is_loop_counter_from, &survey->loop->depth);
}

/* Whether a statement in the loop runs its body in every iteration of that loop or in none. */
static bool is_steady(const Survey *survey, const Stmt *stmt)
{
    if (stmt->kind != STMT_FOR)
        return stmt->kind != STMT_IF && !stmt->step;
    return stmt->value && is_invariant(survey, stmt->value) && stmt->condition->count == 2 &&
           is_invariant(survey, stmt->condition->operands[1]);
}

static void survey_stmt(Survey *survey, const Stmt *stmt, GPtrArray *path, bool is_sure)
{
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        const Touch touch = {operand,
                             operand->place,
                             stmt,
                             g_ptr_array_copy(path, NULL, NULL),
                             is_sure && operand->is_certain && !stmt->condition,
                             NULL};
        survey->has_doubt |= !operand->is_exact || operand->is_contended;
        g_array_append_val(survey->touches, touch);
    }
    survey->has_copies |= stmt->is_copy;
    survey->has_doubt |= stmt->kind == STMT_CONSTRUCT;
    if (stmt != survey->loop) {
        survey->has_doubt |= stmt->kind == STMT_STORE || stmt->concurrency & BY_THREADS ||
                             (stmt_declares(stmt, OBJECT_BUFFER) && stmt->object->extents->len > 0);
        survey->has_loops |= stmt->step != NULL;
        is_sure &= is_steady(survey, stmt);
    }
    const guint length = path->len;
    g_ptr_array_add(path, (gpointer)stmt);
    for (guint k = 0; stmt->body && k < stmt->body->len; k++)
        survey_stmt(survey, stmt->body->pdata[k], path, is_sure);
    /* Nothing is assumed of the condition in the other branch. */
    g_ptr_array_set_size(path, (gint)length);
    for (guint k = 0; stmt->otherwise && k < stmt->otherwise->len; k++)
        survey_stmt(survey, stmt->otherwise->pdata[k], path, false);
}

static Survey survey_of(const Holding *holding, const GPtrArray *outer, const Stmt *loop)
{
    Survey survey = {.ctx = holding->module->program->ctx,
                     .outer = outer,
                     .loop = loop,
                     .touches = array_of(sizeof(Touch), touch_clear)};
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    survey_stmt(&survey, loop, path, true);
    return survey;
}

/* How a counter compares with its first value. */
static Operator relation_to_start(const Stmt *loop)
{
    if (loop->object->is_constant)
        return OP_EQUAL;
    return loop->step->number < 0 ? OP_LESS_EQUAL : OP_GREATER_EQUAL;
}

/* Adds what holds inside the statements of a path, as far as it is affine. */
static isl_set *narrowed(TAKE isl_set *known, const GPtrArray *path)
{
    Affine affine = {.ctx = isl_set_get_ctx(known)};
    for (guint n = 0; path && n < path->len; n++) {
        const Stmt *stmt = path->pdata[n];
        g_autoptr(Expr) started = stmt->value ? expr_binary(relation_to_start(stmt),
                                                            expr_indexed(EXPR_COUNTER, stmt->depth),
                                                            expr_ref(stmt->value))
                                              : NULL;
        const Expr *const facts[] = {started, stmt->kind == STMT_DECLARE ? NULL : stmt->condition};
        for (size_t k = 0; k < G_N_ELEMENTS(facts); k++) {
            isl_set *fact = facts[k] ? affine_condition(&affine, facts[k], NULL) : NULL;
            known = fact ? isl_set_intersect(known, fact) : known;
        }
    }
    return known;
}

static isl_set *known_outside(const Survey *survey)
{
    return narrowed(any_parameters(survey->ctx), survey->outer);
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
    const unsigned lanes[] = {held->instance->lanes, other->instance->lanes};
    g_autoptr(Expr) meeting =
        expr_binary(OP_AND, lane_range(LANE, lanes[0]), lane_range(LANE + 1, lanes[1]));
    for (unsigned k = 0; k < held->element->count; k++) {
        const Expr *subscript = held->element->operands[k];
        long apart = 0;
        long slope = 0;
        if (expr_difference(subscript, other->element->operands[k], &apart) && apart != 0 &&
            expr_slope(subscript, EXPR_COUNTER, LANE, &slope) &&
            labs(apart) >= labs(slope) * MAX(lanes[0], lanes[1]))
            return true;
        meeting = expr_binary(OP_AND, meeting,
                              expr_binary(OP_EQUAL, expr_ref(subscript),
                                          expr_map(other->element->operands[k], other_lane, NULL)));
    }
    isl_set *together = affine_condition(&(Affine){.ctx = survey->ctx}, meeting, NULL);
    if (!other->known)
        other->known = narrowed(known_outside(survey), other->path);
    return together && set_is_empty(isl_set_intersect(together, copy(other->known)));
}

static bool touches_register(const Touch *touch, const Register *held)
{
    return element_is_same(touch->element, held->element) &&
           lanes_of(touch->element, touch->instance->lanes) == held->lanes;
}

/* Describes the register for the element of a touch. False if some other access may get at it. */
static bool gather(const Survey *survey, const Touch *touch, Register *result, size_t *uses)
{
    *result = (Register){.element = touch->element,
                         .lanes = lanes_of(touch->element, touch->instance->lanes)};
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_ITEMS (Touch, other, survey->touches) {
        if (other->element->object != touch->element->object)
            continue;
        if (!touches_register(other, result)) {
            g_ptr_array_add(others, other);
            continue;
        }
        result->is_written |= other->operand->writes;
        if ((*uses)++ == 0)
            result->first = other->instance;
    }
    FOR_EACH (Touch, other, others)
        if ((result->is_written || other->operand->writes) && !never_meet(survey, touch, other))
            return false;
    return !result->lanes || !result->is_written || element_is_contiguous(touch->element, LANE);
}

static bool is_candidate(const Touch *touch, const GArray *held, const GArray *found)
{
    return touch->is_sure && touch->element->count > 0 && found->len < MOST_REGISTERS &&
           has_vector_type(touch->element->type) && !touch->element->object->is_private &&
           !touch->element->object->lanes &&
           !registers_find(held, touch->element, touch->instance->lanes) &&
           !registers_find(found, touch->element, touch->instance->lanes);
}

/* Adds to the guard that each loop around the touch has iterations, unless that is known. */
static void require_iterations(const Survey *survey, const Touch *touch, Expr **guard)
{
    FOR_EACH (const Stmt, loop, touch->path) {
        if (loop->kind != STMT_FOR)
            continue;
        Expr *values[COUNTER_COUNT] = {0};
        values[loop->depth] = loop->value;
        g_autoptr(Expr) entered =
            expr_substitute(loop->condition, EXPR_COUNTER, values, COUNTER_COUNT);
        if (expr_requires(*guard, entered))
            continue;
        isl_set *skipped =
            isl_set_complement(affine_condition(&(Affine){.ctx = survey->ctx}, entered, NULL));
        if (!skipped || !set_is_empty(isl_set_intersect(skipped, known_outside(survey))))
            *guard = expr_join(OP_AND, *guard, expr_ref(entered));
    }
}

/* The guard skips the whole loop, which is right only if an empty inner loop leaves nothing to do.
 */
static bool is_in_only_nest(const Touch *touch)
{
    bool has_siblings = false;
    FOR_EACH (const Stmt, stmt, touch->path) {
        if (stmt->kind == STMT_FOR && has_siblings)
            return false;
        has_siblings |= stmt->body->len > 1;
    }
    return true;
}

/* Storing a register that the loop need not have written could write to read-only memory. */
static bool is_surely_written(const Survey *survey, const Register *held)
{
    FOR_ITEMS (const Touch, touch, survey->touches)
        if (touch->is_sure && touch->operand->writes && touches_register(touch, held) &&
            is_in_only_nest(touch))
            return true;
    return false;
}

static bool is_contended(const Expr *element, const GPtrArray *path)
{
    FOR_EACH (const Stmt, loop, path)
        if (loop_carries(loop, element->object))
            return true;
    return false;
}

/* Where other threads or lanes may accumulate into the element meanwhile, its register can hold
 * only a partial result. Makes it one, and gives false if that cannot be. */
static bool allow_for_others(const Survey *survey, Register *held)
{
    Operator reduction = OP_NONE;
    bool only_accumulates = true;
    FOR_ITEMS (const Touch, touch, survey->touches) {
        if (!touches_register(touch, held))
            continue;
        if (touch->operand->reduction && is_contended(held->element, touch->path))
            return false;
        only_accumulates &= !touch->operand->keeps_order && touch->operand->reduction &&
                            (!reduction || reduction == touch->operand->reduction);
        reduction = reduction ? reduction : touch->operand->reduction;
    }
    if (!reduction || !is_contended(held->element, survey->outer))
        return true;
    held->reduction = reduction;
    return only_accumulates;
}

GArray *registers_across(const Holding *holding, const Stmt *loop, Expr **guard)
{
    GArray *found = array_of(sizeof(Register), NULL);
    g_auto(Survey) survey = survey_of(holding, holding->path, loop);
    guint guarded_length = 0;
    FOR_ITEMS (const Touch, touch, survey.touches) {
        Register candidate;
        size_t uses = 0;
        if (survey.has_doubt || !is_candidate(touch, holding->held, found) ||
            !is_invariant(&survey, touch->element) || !is_in_only_nest(touch) ||
            !gather(&survey, touch, &candidate, &uses))
            continue;
        if ((candidate.is_written && !is_surely_written(&survey, &candidate)) ||
            (!holding->module->bound && !allow_for_others(&survey, &candidate)))
            continue;
        if (guarded_length != touch->path->len)
            require_iterations(&survey, touch, guard);
        guarded_length = touch->path->len;
        g_array_append_val(found, candidate);
    }
    return found;
}

GArray *registers_within(const Holding *holding, const Stmt *loop)
{
    GArray *found = array_of(sizeof(Register), NULL);
    g_auto(Survey) survey = survey_of(holding, holding->path, loop);
    if (!survey.has_copies || survey.has_doubt || survey.has_loops)
        return found;
    FOR_ITEMS (const Touch, touch, survey.touches) {
        Register candidate;
        size_t uses = 0;
        if (is_candidate(touch, holding->held, found) && !touch->operand->writes &&
            gather(&survey, touch, &candidate, &uses) && uses > 1 && !candidate.is_written)
            g_array_append_val(found, candidate);
    }
    return found;
}

static bool is_declared_inside(const Touch *touch)
{
    FOR_EACH (const Stmt, stmt, touch->path)
        if (stmt->object == touch->element->object)
            return true;
    return false;
}

GArray *registers_reduced(const Holding *holding, const Stmt *loop, Expr **guard)
{
    GArray *found = array_of(sizeof(Register), NULL);
    g_auto(Survey) survey = survey_of(holding, NULL, loop);
    FOR_ITEMS (const Touch, touch, survey.touches) {
        const Expr *element = touch->element;
        const bool is_scalar = element->count == 0;
        if (!touch->operand->reduction || !touch->operand->is_exact ||
            !loop_carries(loop, element->object) || !suits_clause(touch->operand) ||
            loop->is_in_team || registers_find(found, element, 0) ||
            !is_invariant(&survey, element) || expr_mentions(element, EXPR_COUNTER, LANE) ||
            !(is_scalar || (touch->is_sure && touch->path->len == 1)) || is_declared_inside(touch))
            continue;
        if (!is_scalar)
            require_iterations(&survey, touch, guard);
        const Register partial = {
            .element = element, .is_written = true, .reduction = touch->operand->reduction};
        g_array_append_val(found, partial);
    }
    return found;
}
