/* The expressions and statements in the bodies of pet's statements. */
#include "formats/pet.h"

GPtrArray *pet_arguments(PetReader *reader, const Yaml *yaml)
{
    g_autoptr(GPtrArray) arguments = list_of(expr_unref);
    const bool was_conditional = reader->is_conditional;
    const char *operation = yaml_text(yaml, "operation");
    const bool branches = same_text(yaml_text(yaml, "type"), "ternary") ||
                          same_text(operation, "?:") || same_text(operation, "&&") ||
                          same_text(operation, "||");
    const GPtrArray *items = yaml_items(yaml, "arguments", reader->error);
    if (!items)
        return NULL;
    FOR_EACH (const Yaml, item, items) {
        Expr *argument = pet_expression(reader, item);
        if (!argument)
            return NULL;
        g_ptr_array_add(arguments, argument);
        reader->is_conditional |= branches;
    }
    reader->is_conditional = was_conditional;
    return g_steal_pointer(&arguments);
}

static Expr *with_operands(ExprKind kind, const char *text, const GPtrArray *operands)
{
    Expr *expr = expr_new(kind, text, operands->len);
    for (guint k = 0; k < operands->len; k++)
        expr->operands[k] = expr_ref(operands->pdata[k]);
    return expr;
}

static bool takes(const char *type, const char *operation, size_t count)
{
    static const char *const unary[] = {"-", "!", "~", "&", "++", "--", "kill", "assume", NULL};
    static const char *const binary[] = {
        "=", "+=", "-=", "*=", "/=", "%=", "&=", "^=", "|=", "<<=", ">>=", "+", "-",  "*",  "/",
        "%", "<<", ">>", "==", "!=", "<=", ">=", "<",  ">",  "&",   "^",   "|", "&&", "||", NULL};
    if (count == 3)
        return same_text(type, "ternary") || same_text(operation, "?:");
    return operation && (count == 2 ? g_strv_contains(binary, operation)
                                    : count == 1 && !same_text(type, "binary") &&
                                          g_strv_contains(unary, operation));
}

static Expr *read_operation(PetReader *reader, const Yaml *yaml, const GPtrArray *arguments)
{
    const char *operation = yaml_text(yaml, "operation");
    if (!takes(yaml_text(yaml, "type"), operation, arguments->len))
        return yaml_fail(reader->error, yaml, "there is no operation `%s` with %u argument%s%s",
                         operation ? operation : "", arguments->len, arguments->len == 1 ? "" : "s",
                         yaml_cut_note(yaml));
    if (arguments->len == 3)
        return with_operands(EXPR_CHOICE, NULL, arguments);
    if (same_text(operation, "kill"))
        g_hash_table_add(reader->killed, (gpointer)pet_array_of(arguments->pdata[0]));
    if (arguments->len == 2)
        return with_operands(EXPR_BINARY, operation, arguments);
    if (identifier_length(operation) > 0)
        return with_operands(EXPR_CALL, operation, arguments);
    const bool is_step = same_text(operation, "++") || same_text(operation, "--");
    return with_operands(is_step ? EXPR_POSTFIX : EXPR_PREFIX, operation, arguments);
}

/* A node with the values under these keys as its operands. */
static Expr *read_parts(PetReader *reader, const Yaml *yaml, ExprKind kind, const char *const *keys)
{
    g_autoptr(GPtrArray) parts = list_of(expr_unref);
    for (; *keys; keys++) {
        const Yaml *part = yaml_need(yaml, *keys, YAML_MAP, reader->error);
        Expr *expr = part ? pet_expression(reader, part) : NULL;
        if (!expr)
            return NULL;
        g_ptr_array_add(parts, expr);
    }
    Expr *result = with_operands(kind, NULL, parts);
    if (kind == EXPR_DECLARATION) {
        const char *type = g_hash_table_lookup(reader->types, result->operands[0]->text);
        result->text = g_intern_string(type ? type : "int");
    }
    return result;
}

static Expr *read_for(PetReader *reader, const Yaml *yaml)
{
    g_autoptr(Expr) start = read_parts(reader, yaml, EXPR_DECLARATION,
                                       (const char *const[]){"variable", "initialization", NULL});
    g_autoptr(Expr) rest =
        start ? read_parts(reader, yaml, EXPR_OTHER,
                           (const char *const[]){"condition", "increment", "body", NULL})
              : NULL;
    if (!rest)
        return NULL;
    Expr *loop = expr_new(EXPR_FOR, NULL, 4);
    loop->operands[0] =
        yaml_is_set(yaml, "declared")
            ? expr_ref(start)
            : expr_binary(OP_ASSIGN, expr_ref(start->operands[0]), expr_ref(start->operands[1]));
    loop->operands[1] = expr_ref(rest->operands[0]);
    loop->operands[2] =
        expr_binary(OP_ADD_TO, expr_ref(start->operands[0]), expr_ref(rest->operands[1]));
    loop->operands[3] = expr_ref(rest->operands[2]);
    return loop;
}

static Expr *read_tree(PetReader *reader, const Yaml *yaml, const char *type)
{
    static const struct {
        const char *type;
        ExprKind kind;
        const char *keys[4];
    } trees[] = {{"declaration", EXPR_DECLARATION, {"variable"}},
                 {"declaration-init", EXPR_DECLARATION, {"variable", "initialization"}},
                 {"if", EXPR_IF, {"condition", "then"}},
                 {"if-else", EXPR_IF, {"condition", "then", "else"}},
                 {"while", EXPR_WHILE, {"condition", "body"}}};
    if (same_text(type, "expression") || same_text(type, "return"))
        return yaml_need(yaml, "expr", YAML_MAP, reader->error)
                   ? pet_expression(reader, yaml_get(yaml, "expr"))
                   : NULL;
    reader->is_conditional = true;
    for (size_t k = 0; k < G_N_ELEMENTS(trees); k++)
        if (same_text(type, trees[k].type))
            return read_parts(reader, yaml, trees[k].kind, trees[k].keys);
    if (same_text(type, "for"))
        return read_for(reader, yaml);
    if (same_text(type, "break") || same_text(type, "continue"))
        return expr_new(EXPR_JUMP, type, 0);
    if (same_text(type, "infinite-loop")) {
        g_autoptr(Expr) parts =
            read_parts(reader, yaml, EXPR_OTHER, (const char *const[]){"body", NULL});
        return parts ? expr_pair(EXPR_WHILE, NULL, expr_number(1), expr_ref(parts->operands[0]))
                     : NULL;
    }
    if (!same_text(type, "block"))
        return yaml_fail(reader->error, yaml_get(yaml, "type"),
                         "`%s` is not a type of pet's bodies%s", type, yaml_cut_note(yaml));
    g_autoptr(GPtrArray) children = list_of(expr_unref);
    const GPtrArray *items = yaml_items(yaml, "children", reader->error);
    if (!items)
        return NULL;
    FOR_EACH (const Yaml, item, items) {
        g_ptr_array_add(children, pet_expression(reader, item));
        if (!children->pdata[children->len - 1])
            return NULL;
    }
    return with_operands(EXPR_BLOCK, NULL, children);
}

/* A node whose text is under a key. */
static Expr *read_named(PetReader *reader, const Yaml *yaml, ExprKind kind, const char *key,
                        const GPtrArray *arguments)
{
    if (!yaml_need(yaml, key, YAML_TEXT, reader->error) || !*yaml_text(yaml, key))
        return yaml_fail(reader->error, yaml, "`%s` is empty%s", key, yaml_cut_note(yaml));
    program_note_name(reader->program, yaml_text(yaml, key), NAME_USED);
    return with_operands(kind, yaml_text(yaml, key), arguments);
}

Expr *pet_expression(PetReader *reader, const Yaml *yaml)
{
    static const char *const operations[] = {"op", "unary", "binary", "ternary", NULL};
    g_autoptr(GPtrArray) arguments =
        yaml_need(yaml, "type", YAML_TEXT, reader->error) ? pet_arguments(reader, yaml) : NULL;
    const char *type = yaml_text(yaml, "type");
    if (!arguments)
        return NULL;
    if (same_text(type, "access"))
        return pet_access(reader, yaml, arguments);
    if (g_strv_contains(operations, type))
        return read_operation(reader, yaml, arguments);
    if (same_text(type, "int") || same_text(type, "double"))
        return read_named(reader, yaml, EXPR_LITERAL, yaml_get(yaml, "string") ? "string" : "value",
                          arguments);
    if (same_text(type, "cast") && arguments->len == 1)
        return read_named(reader, yaml, EXPR_CAST, "type_name", arguments);
    return same_text(type, "call") ? read_named(reader, yaml, EXPR_CALL, "name", arguments)
                                   : read_tree(reader, yaml, type);
}
