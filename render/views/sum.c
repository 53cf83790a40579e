#include "render/views/sum.h"

#include "tree/names.h"

#include <math.h>

static void summand_clear(gpointer data)
{
    g_free(((Summand *)data)->text);
    sum_unref(((Summand *)data)->dividend);
}

Sum *sum_new(void)
{
    Sum *sum = g_rc_box_new0(Sum);
    sum->summands = array_of(sizeof(Summand), summand_clear);
    return sum;
}

Sum *sum_ref(const Sum *sum)
{
    return sum ? g_rc_box_acquire((Sum *)sum) : NULL;
}

static void sum_clear(gpointer sum)
{
    g_array_unref(((Sum *)sum)->summands);
}

void sum_unref(Sum *sum)
{
    if (sum)
        g_rc_box_release_full(sum, sum_clear);
}

static bool is_zero(double number)
{
    return fabs(number) < 1e-9;
}

static bool is_multiple(double number, double of)
{
    return is_zero(remainder(number, of));
}

static Summand *find(const Sum *sum, const Summand *like)
{
    FOR_ITEMS (Summand, summand, sum->summands)
        if (summand->kind == like->kind && same_text(summand->text, like->text))
            return summand;
    return NULL;
}

/* Adds a copy of the summand with this factor. */
static void add_summand(Sum *sum, const Summand *summand, double factor)
{
    Summand *same = find(sum, summand);
    if (same && is_zero(same->factor += factor))
        g_array_remove_index(sum->summands, (guint)(same - sum_at(sum, 0)));
    if (same || is_zero(factor))
        return;
    guint position = 0;
    while (position < sum->summands->len && sum_at(sum, position)->kind <= summand->kind)
        position++;
    const Summand added = {summand->kind, g_strdup(summand->text), factor,
                           sum_ref(summand->dividend), summand->divisor};
    g_array_insert_val(sum->summands, position, added);
}

void sum_add(Sum *sum, const Sum *other, double factor)
{
    FOR_ITEMS (const Summand, summand, other->summands)
        add_summand(sum, summand, factor * summand->factor);
    sum->constant += factor * other->constant;
}

static void append_term(GString *out, double factor, const Summand *summand)
{
    if (out->len > 0)
        g_string_append(out, factor < 0 ? " - " : " + ");
    else if (factor < 0)
        g_string_append_c(out, '-');
    if (!summand || !is_zero(fabs(factor) - 1))
        g_string_append_printf(out, "%.17g", fabs(factor));
    if (summand)
        g_string_append(out, summand->text);
}

/* A positive term comes first if there is one: n - i. */
static char *plain_text(const Sum *sum)
{
    const Summand *first = NULL;
    FOR_ITEMS (const Summand, summand, sum->summands)
        first = !first && summand->factor > 0 ? summand : first;
    GString *out = g_string_new("");
    const bool constant_leads = !first && sum->constant > 0;
    if (first)
        append_term(out, first->factor, first);
    else if (constant_leads)
        append_term(out, sum->constant, NULL);
    FOR_ITEMS (const Summand, summand, sum->summands)
        if (summand != first)
            append_term(out, summand->factor, summand);
    if (out->len == 0 || (!constant_leads && !is_zero(sum->constant)))
        append_term(out, sum->constant, NULL);
    return g_string_free(out, false);
}

/* The dividend, the operator and the divisor, between two brackets. */
static char *division_text(const char *open, const Summand *floor, const char *operator,
                           const char * close)
{
    g_autofree char *dividend = sum_text(floor->dividend);
    const bool is_single =
        floor->dividend->summands->len == 1 && is_zero(floor->dividend->constant);
    return g_strdup_printf("%s%s%s%s%s%.17g%s", open, is_single ? "" : "(", dividend,
                           is_single ? "" : ")", operator, floor->divisor, close);
}

/* Uses d⌊e/d⌋ = e - e mod d where that leaves fewer terms. */
static Sum *with_remainders(const Sum *sum)
{
    FOR_ITEMS (const Summand, floor, sum->summands) {
        if (floor->kind != SUMMAND_FLOOR || !is_multiple(floor->factor, floor->divisor))
            continue;
        const double times = floor->factor / floor->divisor;
        g_autoptr(Sum) other = sum_new();
        sum_add(other, sum, 1);
        add_summand(other, floor, -floor->factor);
        sum_add(other, floor->dividend, times);
        const bool is_alone = other->summands->len == 0 && is_zero(fabs(times) - 1);
        g_autofree char *text =
            division_text(is_alone ? "" : "(", floor, " mod ", is_alone ? "" : ")");
        add_summand(other, &(Summand){.kind = SUMMAND_MOD, .text = text}, -times);
        if (other->summands->len < sum->summands->len)
            return with_remainders(other);
    }
    return sum_ref(sum);
}

char *sum_text(const Sum *sum)
{
    g_autoptr(Sum) shorter = with_remainders(sum);
    return plain_text(shorter);
}

static double number_of(TAKE isl_val *value)
{
    const double number = isl_val_get_d(value);
    isl_val_free(value);
    return number;
}

static double coefficient(isl_aff *function, enum isl_dim_type type, size_t position)
{
    return number_of(isl_aff_get_coefficient_val(function, type, (int)position));
}

Sum *sum_of(isl_aff *function, isl_set *instances)
{
    Sum *sum = sum_new();
    sum->constant = number_of(isl_aff_get_constant_val(function));
    for (size_t k = 0; k < count_of(isl_aff_dim(function, isl_dim_in)); k++)
        add_summand(sum, &(Summand){.text = (char *)dimension_name(instances, (unsigned)k)},
                    coefficient(function, isl_dim_in, k));
    for (size_t k = 0; k < count_of(isl_aff_dim(function, isl_dim_param)); k++) {
        const char *name = isl_aff_get_dim_name(function, isl_dim_param, (unsigned)k);
        add_summand(sum, &(Summand){.kind = SUMMAND_PARAMETER, .text = (char *)name},
                    coefficient(function, isl_dim_param, k));
    }
    for (size_t k = 0; k < count_of(isl_aff_dim(function, isl_dim_div)); k++) {
        const double factor = coefficient(function, isl_dim_div, k);
        g_autoptr(isl_aff) quotient = is_zero(factor) ? NULL : isl_aff_get_div(function, (int)k);
        if (!quotient)
            continue;
        g_autoptr(isl_val) divisor = isl_aff_get_denominator_val(quotient);
        g_autoptr(isl_aff) whole = isl_aff_scale_val(copy(quotient), copy(divisor));
        g_autoptr(Sum) dividend = sum_of(whole, instances);
        Summand floor = {SUMMAND_FLOOR, NULL, 1, dividend, isl_val_get_d(divisor)};
        g_autofree char *text = division_text("⌊", &floor, "/", "⌋");
        floor.text = text;
        add_summand(sum, &floor, factor);
    }
    return sum;
}

Sum *sum_unrounded(const Sum *sum)
{
    Sum *exact = sum_new();
    exact->constant = sum->constant;
    FOR_ITEMS (const Summand, summand, sum->summands) {
        g_autoptr(Sum) dividend = summand->dividend ? sum_unrounded(summand->dividend) : NULL;
        if (dividend)
            sum_add(exact, dividend, summand->factor / summand->divisor);
        else
            add_summand(exact, summand, summand->factor);
    }
    return exact;
}

/* NULL unless there is exactly one that has iterators. */
static const Summand *only_floor(const Sum *sum)
{
    const Summand *found = NULL;
    FOR_ITEMS (const Summand, summand, sum->summands)
        if (summand->dividend && sum_has_iterators(summand->dividend)) {
            if (found)
                return NULL;
            found = summand;
        }
    return found;
}

/* isl writes 2⌊(2t + i)/2⌋ as 2t + 2⌊i/2⌋, so iterators may also stand outside the floor. */
long sum_step(const Sum *sum)
{
    const Summand *floor = only_floor(sum);
    if (!floor || fabs(floor->factor) < 2 || fabs(floor->factor) > G_MAXINT)
        return 0;
    g_autoptr(Sum) exact = sum_unrounded(sum);
    bool is_step = sum_has_iterators(exact);
    FOR_ITEMS (const Summand, summand, sum->summands)
        is_step &= summand->kind != SUMMAND_ITERATOR || is_multiple(summand->factor, floor->factor);
    FOR_ITEMS (const Summand, summand, exact->summands)
        is_step &= is_multiple(summand->factor, 1);
    return is_step ? lround(fabs(floor->factor)) : 0;
}

void sum_use_loop(Sum *sum, const char *loop, const Sum *value)
{
    const Summand *floor = only_floor(value);
    const Summand *own = floor ? find(sum, floor) : NULL;
    if (!own || !is_multiple(own->factor, floor->factor))
        return;
    const double times = own->factor / floor->factor;
    sum_add(sum, value, -times);
    add_summand(sum, &(Summand){.kind = SUMMAND_LOOP, .text = (char *)loop}, times);
}

bool sum_has_floors(const Sum *sum)
{
    FOR_ITEMS (const Summand, summand, sum->summands)
        if (summand->dividend)
            return true;
    return false;
}

bool sum_has_iterators(const Sum *sum)
{
    FOR_ITEMS (const Summand, summand, sum->summands)
        if (summand->kind == SUMMAND_ITERATOR ||
            (summand->dividend && sum_has_iterators(summand->dividend)))
            return true;
    return false;
}

bool sum_is_iterator(const Sum *sum)
{
    return sum->summands->len == 1 && sum_at(sum, 0)->kind == SUMMAND_ITERATOR &&
           is_zero(sum_at(sum, 0)->factor - 1) && is_zero(sum->constant);
}

char *sum_constraint_text(const Sum *sum, bool is_equality)
{
    g_autoptr(Sum) whole = with_remainders(sum);
    const Summand *subject = whole->summands->len ? sum_at(whole, 0) : NULL;
    if (!subject)
        return g_strdup("");
    FOR_ITEMS (const Summand, summand, whole->summands)
        subject = summand->kind == SUMMAND_ITERATOR ? summand : subject;
    /* Of i <= 47 and i < 48, the one with the even number is more likely what was meant. */
    const bool is_strict = !is_equality && !is_multiple(whole->constant, 2);
    const bool is_lower = subject->factor > 0;
    const double sign = is_lower ? 1 : -1;
    g_autoptr(Sum) left = sum_new();
    g_autoptr(Sum) right = sum_new();
    add_summand(left, subject, sign * subject->factor);
    sum_add(right, whole, -sign);
    sum_add(right, left, 1);
    right->constant -= sign * is_strict;
    g_autofree char *left_text = plain_text(left);
    g_autofree char *right_text = plain_text(right);
    const char *inequality = is_lower ? ">" : "<";
    return g_strdup_printf("%s %s%s %s", left_text, is_equality ? "" : inequality,
                           is_strict ? "" : "=", right_text);
}
