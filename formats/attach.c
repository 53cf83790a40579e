/* Accesses, dependences and bodies from a second file. */
#include "formats/readers.h"
#include "tree/order.h"

static bool check_same_statements(const Program *program, const Program *other, GError **error)
{
    if (!program_has_dependences(other))
        return fail(error, "it has neither accesses nor dependences");
    g_autoptr(isl_set) known =
        isl_set_intersect(tree_facts(program->original), tree_facts(other->original));
    FOR_ITEMS (const Piece, piece, other->original->formula->pieces) {
        const Piece *own = formula_piece(program->original->formula, piece->statement);
        g_autoptr(isl_set) there = isl_set_intersect_params(copy(piece->instances), copy(known));
        g_autoptr(isl_set) here =
            own ? isl_set_intersect_params(copy(own->instances), copy(known)) : NULL;
        const Statement *statement = program_statement(other, piece->statement);
        if (!own && !(statement && statement->is_bookkeeping) && !holds(isl_set_is_empty(there)))
            return fail(error, "it has a statement %s with %u iterators, which the program has not",
                        piece->statement->name, piece->statement->rank);
        if (own && !holds(isl_set_is_equal(here, there)))
            return fail(error, "its statement %s has other instances than the program's",
                        piece->statement->name);
    }
    return true;
}

static Program *finished(TAKE Program *draft, const Node *tree, GError **error)
{
    g_autoptr(Program) owned = draft;
    return program_finish(owned, node_ref(tree), error) ? g_steal_pointer(&owned) : NULL;
}

/* The other's order, without the bookkeeping that the program's tree has left out. */
static Node *order_for(const Program *program, const Program *other)
{
    isl_union_set *shared = no_instances(program->ctx);
    FOR_ITEMS (const Piece, piece, other->original->formula->pieces)
        if (formula_piece(program->original->formula, piece->statement))
            shared = isl_union_set_add_set(shared, copy(piece->instances));
    return node_over(NODE_DOMAIN, formula_of_instances(shared),
                     node_ref(node_child(other->original, 0)));
}

/* Accesses mean something only in the order of their own file. */
static Program *with_accesses(const Program *program, const Program *other, GError **error)
{
    Program *draft = program_redraft(other);
    draft->format = program->format;
    g_free(draft->title);
    draft->title = g_strdup(program->title);
    if (program->given)
        draft->given = draft->given ? isl_union_map_union(draft->given, copy(program->given))
                                    : copy(program->given);
    FOR_EACH (const Statement, own, program->statements) {
        Statement *statement = program_statement(draft, own->tuple);
        if (!statement && draft->notices->len == 0)
            g_ptr_array_add(draft->notices,
                            g_strdup_printf("that file says nothing of %s, so edits can be refused "
                                            "but not proved legal",
                                            own->tuple->name));
        if (statement && own->source && !statement->body) {
            memcpy((void *)statement->iterators, (const void *)own->iterators,
                   own->arity * sizeof *own->iterators);
            program_set_text(draft, statement, own->source->text);
        }
    }
    g_autoptr(Node) order = order_for(program, other);
    return finished(draft, order, error);
}

static Program *with_dependences(const Program *program, isl_union_map *dependences, GError **error)
{
    g_autoptr(Program) draft = program_redraft(program);
    return annotations_add_dependences(draft, program->original, dependences, error)
               ? finished(g_steal_pointer(&draft), program->original, error)
               : NULL;
}

static Program *with_annotations(const Program *program, const Yaml *root, GError **error)
{
    g_autoptr(Program) draft = program_redraft(program);
    return yaml_check_keys(root, ANNOTATION_KEYS, error) &&
                   annotations_read(draft, program->original, root, error)
               ? finished(g_steal_pointer(&draft), program->original, error)
               : NULL;
}

static Program *with_map(const Program *program, Source *clean, GError **error)
{
    g_autofree char *text = blank_comments(g_strdup(clean->text));
    g_autoptr(isl_union_map) dependences =
        notation_read(program->ctx, NOTATION_UNION_MAP, snippet_of(text, clean, 0), error);
    Program *attached = dependences ? with_dependences(program, dependences, error) : NULL;
    return attached ? attached : error_locate(error, clean, strspn(text, " \t\n"));
}

/* Dependences say nothing of a statement that their file lacks. */
static bool check_complete(const Program *program, const Program *other, GError **error)
{
    FOR_EACH (const Statement, own, program->statements)
        if (!other->has_accesses && !own->is_bookkeeping && !program_statement(other, own->tuple))
            return fail(error, "it lacks the statement %s", own->tuple->name);
    return true;
}

Program *formats_attach(const Reading *reading, const Program *program, const Source *file,
                        GError **error)
{
    g_autoptr(Source) clean = reader_text(file);
    FileReader *reader = reader_for(clean->text);
    if (program->environment)
        return fail(error, "a C program has all its accesses already");
    if (reader == read_code)
        return fail(error, "%s is C, which cannot be attached; `load` opens it", file->name);
    if (reader == read_schedule_map)
        return with_map(program, clean, error);
    g_autoptr(Yaml) root = reader == read_yaml ? yaml_read(clean, NULL) : NULL;
    if (root && reader_for_yaml(root) == read_tree && !yaml_get(root, "domain"))
        return with_annotations(program, root, error);
    g_auto(Resumption) resumption = {0};
    g_autoptr(GPtrArray) others = formats_resume(reading, file, &resumption, error);
    g_autoptr(GError) mismatch = NULL;
    for (guint k = 0; others && k < others->len; k++) {
        const Program *other = others->pdata[k];
        if (k > 0 && program_has_dependences(other))
            g_clear_error(&mismatch);
        if (check_same_statements(program, other, &mismatch) &&
            check_complete(program, other, &mismatch))
            return other->has_accesses ? with_accesses(program, other, error)
                                       : with_dependences(program, other->given, error);
    }
    return mismatch ? fail(error, "%s does not fit: %s", file->name, mismatch->message) : NULL;
}
