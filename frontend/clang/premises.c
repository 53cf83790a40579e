/* What the meaning of a piece of code rests on that another build may change: the branches that
 * conditionals took, and the macros that a flag may define. Each such ground becomes a premise,
 * which is a test that saved code can make where the piece stands. */
#include "frontend/clang/cxx.h"

/* A conditional of a file, a macro, or a test that is known already. */
typedef struct {
    const Conditional *conditional;
    Macro *macro;
    const char *test;
    const CXCursor *field; /* If the test is needed only where this cannot be named. */
    bool is_size;          /* The macro only gives the length of an array. */
} Ground;

/* What the text of a declaration rests on by itself, and the declarations that it names. */
typedef struct {
    GPtrArray *grounds;
    GArray *named; /* Of Named. */
    GPtrArray *closure;
} Footing;

typedef struct {
    CXCursor declaration;
    bool is_measured; /* Its size counts, and so the numbers in its type. */
    bool is_length;   /* Its value may be the length of an array. */
} Named;

typedef struct {
    Dump *dump;
    GHashTable *grounds;  /* By their conditional, macro or test. */
    GHashTable *footings; /* By declaration, with how it is named in the low bits. */
    GHashTable *premises; /* From a ground and a stretch between directives to a position. */
    json_t *table, *reliances;
    const Function *function;
} Survey;

static void add_ground(Survey *survey, GPtrArray *grounds, Ground ground)
{
    gconstpointer key = ground.test;
    if (!key)
        key = ground.macro ? (gconstpointer)((const char *)ground.macro + ground.is_size)
                           : ground.conditional;
    if (!g_hash_table_contains(survey->grounds, key))
        g_hash_table_insert(survey->grounds, (gpointer)key, g_memdup2(&ground, sizeof ground));
    gpointer known = g_hash_table_lookup(survey->grounds, key);
    if (!g_ptr_array_find(grounds, known, NULL))
        g_ptr_array_add(grounds, known);
}

static void add_conditionals(Survey *survey, GPtrArray *grounds, TAKE GPtrArray *conditionals)
{
    FOR_EACH (const Conditional, conditional, conditionals)
        add_ground(survey, grounds, (Ground){.conditional = conditional});
    g_ptr_array_unref(conditionals);
}

/* Text that is skipped may define the name, or end its definition. */
static void add_rivals(Survey *survey, GPtrArray *grounds, const char *name)
{
    const GArray *rivals = skipped_definitions(survey->dump->tokens, name);
    for (guint k = 0; rivals && k < rivals->len; k++) {
        const Spot *rival = &g_array_index(rivals, Spot, k);
        add_conditionals(survey, grounds,
                         conditionals_around(survey->dump->tokens, rival->file, rival->offset));
    }
}

/* Whether it is made of integers and operators alone. */
static bool is_numeric(const Text *text, Macro *macro, Moment moment, int depth)
{
    enum { MOST_DEPTH = 20 };
    if (!macro || macro_read(text, macro)->takes_arguments || macro->body->len == 0 ||
        depth > MOST_DEPTH)
        return false;
    FOR_ITEMS (const Token, token, macro->body)
        if (token->is_name
                ? !is_numeric(text, macro_at(text, token->text, moment), moment, depth + 1)
                : strpbrk(token->text, ".\"[]{};") != NULL)
            return false;
    return true;
}

/* Whether the model has the macro, or one that it is a part of, as a named constant. */
static bool is_covered(const Survey *survey, const File *file, const Use *use, guint position)
{
    const Expanded *expanded = &g_array_index(use->macros, Expanded, position);
    /* An operator beside it may take a piece of one that has no parentheses. */
    if (is_followed(survey->dump, file, use, expanded->macro) &&
        (!expanded->source || are_one_operand(expanded->macro->body)))
        return true;
    for (guint k = 0; expanded->source && k < position; k++)
        if (g_array_index(use->macros, Expanded, k).macro == expanded->source)
            return is_covered(survey, file, use, k);
    return false;
}

/* What a stretch of text is. The model takes the numbers from macros in code, and at times from
 * those in the type of an array. */
typedef enum { TEXT_DECLARATION, TEXT_ARRAY, TEXT_CODE } TextKind;

static void add_use(Survey *survey, GPtrArray *grounds, const File *file, const Use *use,
                    TextKind kind)
{
    Text *text = survey->dump->tokens;
    for (guint k = 0; k < use->macros->len; k++) {
        Macro *macro = g_array_index(use->macros, Expanded, k).macro;
        if (macro->is_foreign && same_text(macro->name, "assert") &&
            macro_at(text, g_intern_string("NDEBUG"), use->moment))
            add_ground(survey, grounds, (Ground){.test = g_intern_string("defined(NDEBUG)")});
        const bool is_size = kind != TEXT_CODE && is_numeric(text, macro, use->moment, 0);
        if (macro->is_foreign || is_covered(survey, file, use, k) ||
            (is_size && kind == TEXT_DECLARATION))
            continue;
        add_ground(survey, grounds, (Ground){.macro = macro, .is_size = is_size});
        FOR_ITEMS (const Token, token, macro->body)
            if (token->is_name && !macro_at(text, token->text, use->moment))
                add_rivals(survey, grounds, token->text);
    }
}

static void add_text(Survey *survey, GPtrArray *grounds, File *file, Span span, TextKind kind)
{
    Text *text = survey->dump->tokens;
    const GArray *code = file_read(text, file)->code;
    for (guint k = first_from(code, offsetof(Token, span), span.start);
         k < code->len && token_at(code, k)->span.start < span.end; k++) {
        const Token *token = token_at(code, k);
        const Use *use = use_around(text, file, token->span.start);
        if (use && use->span.start == token->span.start)
            add_use(survey, grounds, file, use, kind);
        else if (!use && token->is_name)
            add_rivals(survey, grounds, token->text);
    }
}

typedef struct {
    Survey *survey;
    GArray *named;
    bool is_measured, is_length;
} Naming;

static void add_named(const Naming *naming, CXCursor cursor)
{
    const enum CXCursorKind kind = cursor.kind;
    if (kind != CXCursor_DeclRefExpr && kind != CXCursor_MemberRefExpr &&
        kind != CXCursor_CallExpr && !clang_isReference(kind))
        return;
    const CXCursor referenced = clang_getCursorReferenced(cursor);
    const CXCursor definition = clang_getCursorDefinition(referenced);
    const Named named = {clang_Cursor_isNull(definition) ? referenced : definition,
                         naming->is_measured, naming->is_length};
    if (clang_isDeclaration(referenced.kind) && referenced.kind != CXCursor_Namespace &&
        !is_foreign(named.declaration))
        g_array_append_val(naming->named, named);
}

static bool is_measured(const Survey *survey, CXCursor cursor)
{
    return clang_isExpression(cursor.kind) &&
           g_hash_table_contains(survey->dump->measured, cursor.data[1]);
}

static enum CXChildVisitResult collect_named(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                             CXClientData data)
{
    const Naming *naming = data;
    Naming inner = {naming->survey, naming->named,
                    naming->is_measured || is_measured(naming->survey, cursor), naming->is_length};
    add_named(&inner, cursor);
    if (inner.is_measured == naming->is_measured)
        return CXChildVisit_Recurse;
    clang_visitChildren(cursor, collect_named, &inner);
    return CXChildVisit_Continue;
}

static File *file_of(const Survey *survey, CXCursor cursor, Span *span)
{
    const CXSourceRange extent = clang_getCursorExtent(cursor);
    CXFile handle = NULL;
    unsigned start = 0;
    clang_getExpansionLocation(clang_getRangeStart(extent), &handle, NULL, NULL, &start);
    File *file = text_file(survey->dump->tokens, handle);
    *span = (Span){start, MAX(file ? span_of_code(file, extent).end : 0, start + 1)};
    return file && !file->is_foreign ? file : NULL;
}

/* The test that a typedef still names the same type, where its conditional cannot be asked again.
 */
static void add_type_test(Survey *survey, GPtrArray *grounds, CXCursor declaration)
{
    const char *type =
        type_spelling(clang_getCanonicalType(clang_getTypedefDeclUnderlyingType(declaration)));
    if (kind_of(type_of(declaration)) < TYPE_POINTER && !strchr(type, '(') &&
        clang_getCursorSemanticParent(declaration).kind == CXCursor_TranslationUnit)
        add_ground(survey, grounds,
                   (Ground){.test = same_type_test(survey->dump, name_of(declaration), type)});
}

static void add_layout(Survey *survey, Footing *footing, CXCursor field)
{
    const CXCursor owner = clang_getCursorSemanticParent(field);
    add_ground(survey, footing->grounds,
               (Ground){.test = interned_printf("sizeof(%s) == %lld", type_spelling(type_of(owner)),
                                                clang_Type_getSizeOf(type_of(owner))),
                        .field = g_memdup2(&field, sizeof field)});
}

static TextKind kind_of_text(Named named)
{
    const CXCursor declaration = named.declaration;
    const CXCursor type = clang_getCursorSemanticParent(declaration);
    /* C++ has enumerators that are no named constants. */
    if (named.is_measured ||
        (declaration.kind == CXCursor_EnumConstantDecl && !has_plain_enumerators(type)))
        return TEXT_CODE;
    return named.is_length || (declaration.kind != CXCursor_ParmDecl &&
                               kind_of(type_of(declaration)) == TYPE_ARRAY)
               ? TEXT_ARRAY
               : TEXT_DECLARATION;
}

static Footing *footing_of(Survey *survey, Named named)
{
    const CXCursor declaration = named.declaration;
    gpointer key = (char *)declaration.data[0] + (named.is_measured ? 2 : named.is_length);
    Footing *footing = g_hash_table_lookup(survey->footings, key);
    if (footing)
        return footing;
    g_hash_table_insert(survey->footings, key, footing = g_new(Footing, 1));
    *footing = (Footing){g_ptr_array_new(), array_of(sizeof(Named), NULL), NULL};
    Text *text = survey->dump->tokens;
    Span span;
    File *file = file_of(survey, declaration, &span);
    if (!file)
        return footing;
    g_autoptr(GPtrArray) around = conditionals_around(text, file, span.start);
    FOR_EACH (const Conditional, conditional, around)
        if (declaration.kind == CXCursor_TypedefDecl &&
            !conditional_test(text, conditional, UINT_MAX - 1))
            add_type_test(survey, footing->grounds, declaration);
    add_conditionals(survey, footing->grounds, g_ptr_array_ref(around));
    if (g_hash_table_contains(survey->dump->laid_out, declaration_key(declaration)))
        add_layout(survey, footing, declaration);
    /* Each field that is used answers for itself, and the value of a variable is not relied on. */
    const bool is_whole = !is_class(declaration) && declaration.kind != CXCursor_ClassTemplate &&
                          declaration.kind != CXCursor_EnumDecl;
    if (!is_whole && !named.is_measured)
        return footing;
    const CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
    const bool gives_length = named.is_length && clang_isConstQualifiedType(type_of(declaration));
    const bool is_value_used = clang_Cursor_isNull(initializer) || named.is_measured ||
                               gives_length || is_reference_type(type_of(declaration)) ||
                               (kind_of(type_of(declaration)) == TYPE_ARRAY &&
                                clang_isConstQualifiedType(type_of(declaration))) ||
                               (clang_isConstQualifiedType(type_of(declaration)) &&
                                is_class(clang_getCursorSemanticParent(declaration))) ||
                               initializer.kind == CXCursor_LambdaExpr;
    Span ignored;
    if (!is_value_used && file_of(survey, initializer, &ignored) == file &&
        ignored.start > span.start)
        span.end = ignored.start;
    const CXCursor body = is_function(declaration) ? body_of(declaration) : initializer;
    Span code = {span.end, span.end};
    if (!clang_Cursor_isNull(body) && is_value_used && file_of(survey, body, &code) != file)
        code = (Span){span.end, span.end};
    add_text(survey, footing->grounds, file, (Span){span.start, code.start}, kind_of_text(named));
    add_text(survey, footing->grounds, file, (Span){code.start, span.end},
             gives_length && !named.is_measured ? TEXT_ARRAY : TEXT_CODE);
    add_conditionals(survey, footing->grounds, conditionals_within(text, file, span));
    g_autoptr(GArray) children = children_of(declaration);
    Naming naming = {survey, footing->named, named.is_measured, kind_of_text(named) == TEXT_ARRAY};
    FOR_ITEMS (const CXCursor, child, children)
        if ((is_value_used || child->data[1] != initializer.data[1] ||
             !clang_isExpression(child->kind)) &&
            collect_named(*child, declaration, &naming) == CXChildVisit_Recurse)
            clang_visitChildren(*child, collect_named, &naming);
    return footing;
}

static const GPtrArray *closure_of(Survey *survey, Named named)
{
    Footing *start = footing_of(survey, named);
    if (start->closure)
        return start->closure;
    GPtrArray *closure = g_ptr_array_new();
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (g_ptr_array_add(pending, start); pending->len > 0;) {
        const Footing *next = g_ptr_array_steal_index_fast(pending, pending->len - 1);
        FOR_EACH (Ground, ground, next->closure ? next->closure : next->grounds)
            if (g_hash_table_add(seen, ground))
                g_ptr_array_add(closure, ground);
        for (guint k = 0; !next->closure && k < next->named->len; k++) {
            Footing *further = footing_of(survey, g_array_index(next->named, Named, k));
            if (g_hash_table_add(seen, further))
                g_ptr_array_add(pending, further);
        }
    }
    return start->closure = closure;
}

/* A premise is [text, kind, start, end]. The span is that of its conditional in the main file. */
static json_t *premise_value(const Survey *survey, const char *text, PremiseKind kind,
                             const Conditional *conditional)
{
    const Span span = conditional && conditional->file == survey->dump->tokens->own->pdata[0]
                          ? conditional->span
                          : (Span){0, 0};
    return json_pack("[siII]", text, (int)kind, (json_int_t)span.start, (json_int_t)span.end);
}

static void add_premise(const Survey *survey, GArray *positions, TAKE json_t *premise)
{
    const size_t position = json_array_size(survey->table);
    json_array_append_new(survey->table, premise);
    g_array_append_val(positions, position);
}

/* A macro that conditionals select is tested by asking those again, if they still give the same
 * answer for the same reason; otherwise by its text. */
static void add_macro_premises(Survey *survey, GArray *positions, Macro *macro, Moment moment)
{
    Text *text = survey->dump->tokens;
    g_autoptr(GPtrArray) grounds = g_ptr_array_new();
    if (macro->file)
        add_conditionals(survey, grounds,
                         conditionals_around(text, text_file(text, macro->file), macro->offset));
    add_rivals(survey, grounds, macro->name);
    bool needs_text = macro->file ? is_default_definition(text, macro)
                                  : g_hash_table_contains(survey->dump->flagged, macro->name);
    FOR_EACH (const Ground, ground, grounds)
        needs_text |= !conditional_test(text, ground->conditional, moment);
    PremiseKind kind = PREMISE_VALUE;
    if (needs_text && macro_at(text, macro->name, moment) == macro) {
        const char *test =
            macro_test(survey->dump, macro, is_numeric(text, macro, moment, 0), &kind);
        add_premise(survey, positions, premise_value(survey, test, kind, NULL));
        return;
    }
    FOR_EACH (const Ground, ground, grounds) {
        const char *test = conditional_test(text, ground->conditional, moment);
        if (test && *test)
            add_premise(survey, positions,
                        premise_value(survey, test, PREMISE_DIRECTIVE, ground->conditional));
    }
}

static const GArray *premises_of(Survey *survey, const Ground *ground, size_t offset)
{
    Text *text = survey->dump->tokens;
    File *file = text->own->pdata[0];
    g_autofree char *key = g_strdup_printf("%p %u", (const void *)ground,
                                           first_from(file->lines, offsetof(Line, span), offset));
    GArray *positions = g_hash_table_lookup(survey->premises, key);
    if (positions)
        return positions;
    g_hash_table_insert(survey->premises, g_steal_pointer(&key),
                        positions = array_of(sizeof(size_t), NULL));
    const Moment moment = moment_at(file, offset);
    const char *test =
        ground->conditional ? conditional_test(text, ground->conditional, moment) : ground->test;
    if (ground->macro)
        add_macro_premises(survey, positions, ground->macro, moment);
    else if (test && *test)
        add_premise(survey, positions,
                    premise_value(survey, test,
                                  ground->conditional || g_str_has_prefix(test, "defined(")
                                      ? PREMISE_DIRECTIVE
                                      : PREMISE_VALUE,
                                  ground->conditional));
    return positions;
}

static void add_reliance(const Survey *survey, Span span, size_t position, bool is_size)
{
    json_array_append_new(survey->reliances,
                          json_pack("[IIIb]", (json_int_t)span.start, (json_int_t)span.end,
                                    (json_int_t)position, is_size));
}

static void rely_on(Survey *survey, const GPtrArray *grounds, size_t offset)
{
    FOR_EACH (const Ground, ground, grounds) {
        if (ground->field && is_accessible(*ground->field, survey->function->viewer))
            continue;
        const GArray *positions = premises_of(survey, ground, offset);
        FOR_ITEMS (const size_t, position, positions)
            add_reliance(survey, (Span){offset, offset + 1}, *position, ground->is_size);
    }
}

static enum CXChildVisitResult survey_cursor(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                             CXClientData data)
{
    const Naming *outer = data;
    Naming naming = {outer->survey, outer->named,
                     outer->is_measured || is_measured(outer->survey, cursor), false};
    g_array_set_size(naming.named, 0);
    add_named(&naming, cursor);
    if (naming.named->len > 0) {
        const GPtrArray *grounds = closure_of(naming.survey, g_array_index(naming.named, Named, 0));
        if (grounds->len > 0)
            rely_on(naming.survey, grounds, position_of(naming.survey->dump, cursor));
    }
    if (naming.is_measured == outer->is_measured)
        return CXChildVisit_Recurse;
    clang_visitChildren(cursor, survey_cursor, &naming);
    return CXChildVisit_Continue;
}

static void survey_function(Survey *survey, const Function *function)
{
    File *file = survey->dump->tokens->own->pdata[0];
    g_autoptr(GArray) named = array_of(sizeof(Named), NULL);
    g_autoptr(GPtrArray) grounds = g_ptr_array_new();
    clang_visitChildren(body_of(function->definition), survey_cursor,
                        &(Naming){survey, named, false, false});
    for (guint k = first_from(file->code, offsetof(Token, span), function->span.start);
         k < file->code->len && token_at(file->code, k)->span.start < function->span.end; k++) {
        g_ptr_array_set_size(grounds, 0);
        if (token_at(file->code, k)->is_name)
            add_text(survey, grounds, file, token_at(file->code, k)->span, TEXT_CODE);
        rely_on(survey, grounds, token_at(file->code, k)->span.start);
    }
    const char *instance = survey->dump->is_cxx ? instantiation_test(function->outermost) : NULL;
    if (instance) {
        add_reliance(survey, function->span, json_array_size(survey->table), false);
        json_array_append_new(survey->table,
                              premise_value(survey, instance, PREMISE_INSTANCE, NULL));
    }
}

json_t *dump_premises(Dump *dump, json_t *root)
{
    Survey survey = {dump,
                     pointer_table(NULL),
                     pointer_table(NULL),
                     text_table(NULL),
                     json_array(),
                     json_array(),
                     NULL};
    FOR_EACH (const Function, function, dump->functions)
        survey_function(&survey, survey.function = function);
    json_object_set_new(root, "premises", survey.table);
    return survey.reliances;
}
