/* The reader of plain notation against isl's own, on seeded texts, many of them broken. */
#include "base/conjunction.h"
#include "base/sets.h"

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (gint32)g_strv_length((char **)choices))];
}

#define PICK(...) pick(random, (const char *const[]){__VA_ARGS__, NULL})

static void add_sum(GRand *random, GString *text)
{
    g_string_append(text, PICK("", "", "-"));
    for (int terms = g_rand_int_range(random, 1, 4); terms > 0; terms--)
        g_string_append_printf(
            text, "%s%s",
            PICK("i", "j", "N", "2i", "3 j", "4*N", "0", "7", "4294967296", "2147483648i"),
            terms > 1 ? PICK(" + ", " - ", "-", " -") : "");
}

static char *random_text(GRand *random, Notation notation)
{
    GString *text = g_string_new(PICK("[N] -> { ", "[M,N]->{"));
    g_string_append(text, PICK("S[i, j]", "[j, i]", "S[i, j, i]", "S[N, i, j, 2]"));
    if (notation != NOTATION_SET) {
        g_string_append(text, notation == NOTATION_MAP ? PICK(" -> a[(", " -> [k, (") : " -> [(");
        add_sum(random, text);
        g_string_append(text, ")]");
    }
    for (int k = 0, chains = g_rand_int_range(random, 0, 4); k < chains; k++) {
        g_string_append(text, k ? PICK(" and ", " && ") : " : ");
        add_sum(random, text);
        for (int links = g_rand_int_range(random, 1, 3); links > 0; links--) {
            g_string_append(text, PICK(" <= ", "<", " >= ", " > ", " = "));
            add_sum(random, text);
        }
    }
    g_string_append(text, " }");
    if (g_rand_boolean(random))
        g_string_insert(text, g_rand_int_range(random, 0, (gint32)text->len),
                        PICK(" or ", " mod ", "'", ",", "-", "=", "x", "2", "*", " ", "/", "min",
                             ";", "!", "."));
    return g_string_free(text, false);
}

static isl_map *as_map(Notation notation, void *object)
{
    return notation == NOTATION_SET   ? isl_map_from_range(object)
           : notation == NOTATION_MAP ? object
                                      : isl_map_from_pw_aff(object);
}

static void test_against_isl(void)
{
    isl_ctx *ctx = context_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t accepted = 0;
    for (int round = 0; round < 3000; round++) {
        const Notation notation = (Notation)(round % 3);
        g_autofree char *text = random_text(random, notation);
        void *quick = conjunction_read(ctx, notation, text);
        if (!quick)
            continue;
        g_autoptr(isl_map) ours = as_map(notation, quick);
        g_autoptr(isl_map) theirs =
            as_map(notation, notation == NOTATION_SET   ? (void *)isl_set_read_from_str(ctx, text)
                             : notation == NOTATION_MAP ? (void *)isl_map_read_from_str(ctx, text)
                                                        : isl_pw_aff_read_from_str(ctx, text));
        if (!holds(isl_map_is_equal(ours, theirs)))
            g_error("isl reads this differently: %s", text);
        accepted++;
    }
    g_assert_cmpuint(accepted, >, 1000);
    isl_ctx_free(ctx);
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_func("/conjunction/against-isl", test_against_isl);
    return g_test_run();
}
