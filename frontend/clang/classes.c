/* What classes do by themselves, who may name their members, and how things are named. */
#include "frontend/clang/cxx.h"

bool is_in_std(CXCursor declaration)
{
    CXCursor owner = clang_getCursorSemanticParent(declaration);
    while (owner.kind == CXCursor_Namespace && clang_Cursor_isInlineNamespace(owner))
        owner = clang_getCursorSemanticParent(owner);
    return owner.kind == CXCursor_Namespace && same_text(name_of(owner), "std") &&
           is_foreign(declaration);
}

const char *standard_name(Standard standard)
{
    static const char *const names[] = {
        [STANDARD_VECTOR] = "vector",     [STANDARD_VALARRAY] = "valarray",
        [STANDARD_SPAN] = "span",         [STANDARD_ARRAY] = "array",
        [STANDARD_UNIQUE] = "unique_ptr", [STANDARD_COMPLEX] = "complex"};
    return names[standard];
}

static Standard classify(CXType type)
{
    const CXCursor declaration = clang_getTypeDeclaration(type);
    const CXType element = clang_getCanonicalType(clang_Type_getTemplateArgumentAsType(type, 0));
    Standard kind = is_in_std(declaration) ? STANDARD_COMPLEX : STANDARD_NONE;
    while (kind > STANDARD_NONE && !same_text(standard_name(kind), name_of(declaration)))
        kind--;
    /* The first keeps bits, and the second has no element at all. */
    const bool is_odd = (kind == STANDARD_VECTOR && element.kind == CXType_Bool) ||
                        (kind == STANDARD_ARRAY &&
                         clang_Cursor_getTemplateArgumentUnsignedValue(declaration, 1) == 0);
    return is_odd ? STANDARD_NONE : kind;
}

Standard standard_of(CXType type)
{
    static GHashTable *known;
    known = known ? known : pointer_table(NULL);
    type = clang_getCanonicalType(type);
    if (type.kind != CXType_Record)
        return STANDARD_NONE;
    if (!g_hash_table_contains(known, type.data[0]))
        g_hash_table_insert(known, type.data[0], GINT_TO_POINTER(classify(type)));
    return (Standard)GPOINTER_TO_INT(g_hash_table_lookup(known, type.data[0]));
}

bool is_closure(CXCursor owner)
{
    return is_class(owner) && g_str_has_prefix(name_of(owner), "(lambda");
}

/* libclang shows the members of an instantiation only in its template. */
static GArray *members_of(CXCursor record)
{
    GArray *members = children_of(clang_getCursorDefinition(record));
    for (CXCursor pattern = clang_getSpecializedCursorTemplate(record);
         !clang_Cursor_isNull(pattern); pattern = clang_getSpecializedCursorTemplate(pattern)) {
        FOR_ITEMS (const CXCursor, member, members)
            if (clang_isDeclaration(member->kind) &&
                member->kind != CXCursor_TemplateTypeParameter &&
                member->kind != CXCursor_NonTypeTemplateParameter)
                return members;
        g_array_unref(members);
        members = children_of(clang_getCursorDefinition(pattern));
    }
    return members;
}

static bool has_empty_body(CXCursor function)
{
    const CXCursor body = body_of(clang_getCursorDefinition(function));
    g_autoptr(GArray) statements = body.kind == CXCursor_CompoundStmt ? children_of(body) : NULL;
    return statements && statements->len == 0;
}

typedef enum {
    HAS_LIFE = 1,         /* Ending an object runs code, or it cannot be assigned. */
    HAS_CONSTRUCTORS = 2, /* Of its own, or in a field. */
    HAS_START = 4,        /* A variable without an initializer gets values. */
    HAS_HIDDEN_START = 8, /* And making it may touch anything, or it needs arguments. */
    HAS_OWN_COPY = 16,
} ClassTrait;

static unsigned traits_of(CXType type);

static bool reads_outside(CXCursor cursor, G_GNUC_UNUSED void *data)
{
    const CXCursor named = clang_getCursorReferenced(cursor);
    switch (cursor.kind) {
    case CXCursor_DeclRefExpr:
        return named.kind == CXCursor_VarDecl
                   ? !clang_isConstQualifiedType(type_of(named))
                   : is_function(named) || kind_of(type_of(named)) == TYPE_POINTER;
    case CXCursor_CallExpr:
        return named.kind != CXCursor_Constructor || !clang_CXXMethod_isDefaulted(named) ||
               traits_of(type_of(cursor)) & (HAS_LIFE | HAS_HIDDEN_START);
    case CXCursor_CXXNewExpr:
    case CXCursor_CXXThisExpr:
    case CXCursor_CXXThrowExpr:
    case CXCursor_LambdaExpr:
        return true;
    default:
        return false;
    }
}

static bool only_sets_fields(CXCursor constructor)
{
    const CXCursor definition = clang_getCursorDefinition(constructor);
    for (int k = 0; k < clang_Cursor_getNumArguments(constructor); k++) {
        const CXType type = type_of(clang_Cursor_getArgument(constructor, (unsigned)k));
        if (is_reference_type(type) && !clang_isConstQualifiedType(clang_getPointeeType(type)))
            return false;
    }
    return clang_CXXMethod_isDefaulted(constructor) ||
           (has_empty_body(definition) && !cursor_any(definition, reads_outside, NULL));
}

static bool is_expression(CXCursor cursor, G_GNUC_UNUSED void *data)
{
    return clang_isExpression(cursor.kind);
}

static bool has_initializer(CXCursor field)
{
    g_autoptr(GArray) parts = parts_of(field);
    const CXCursor last = parts->len ? g_array_index(parts, CXCursor, parts->len - 1) : field;
    /* The length of an array, a width or a template's argument ends before the field does. */
    return parts->len > 0 && !clang_Cursor_isBitField(field) &&
           span_of_range(clang_getCursorExtent(last)).end ==
               span_of_range(clang_getCursorExtent(field)).end;
}

static enum CXVisitorResult add_field_traits(CXCursor field, CXClientData traits)
{
    const CXType type = type_of(field);
    *(unsigned *)traits |= traits_of(type);
    if (is_reference_type(type) || clang_isConstQualifiedType(type))
        *(unsigned *)traits |= HAS_LIFE;
    return CXVisit_Continue;
}

static unsigned member_traits(CXCursor member)
{
    const bool is_given = !clang_CXXMethod_isDefaulted(member);
    switch (member.kind) {
    case CXCursor_CXXBaseSpecifier:
        return type_of(member).kind == CXType_Record && !clang_isVirtualBase(member)
                   ? traits_of(type_of(member))
                   : HAS_LIFE;
    case CXCursor_FieldDecl:
        if (!has_initializer(member))
            return 0;
        return HAS_START | (cursor_any(member, reads_outside, NULL) ? HAS_HIDDEN_START : 0);
    case CXCursor_Destructor:
        return clang_CXXMethod_isVirtual(member) || (is_given && !has_empty_body(member)) ? HAS_LIFE
                                                                                          : 0;
    case CXCursor_CXXMethod:
        return clang_CXXMethod_isVirtual(member) ? HAS_LIFE : 0;
    case CXCursor_Constructor:
        if (!clang_CXXConstructor_isDefaultConstructor(member))
            return HAS_CONSTRUCTORS;
        if (!is_given)
            return 0;
        return HAS_CONSTRUCTORS | (only_sets_fields(member) ? 0 : HAS_HIDDEN_START) |
               (cursor_any(clang_getCursorDefinition(member), is_expression, NULL) ? HAS_START : 0);
    default:
        return 0;
    }
}

static unsigned class_traits(CXType type)
{
    g_autoptr(GArray) members = members_of(clang_getTypeDeclaration(type));
    unsigned traits = 0;
    bool has_constructor = false;
    bool has_default = false;
    clang_Type_visitFields(type, add_field_traits, &traits);
    if (is_in_std(clang_getTypeDeclaration(type)) &&
        same_text(name_of(clang_getTypeDeclaration(type)), "pair"))
        return traits | HAS_CONSTRUCTORS | HAS_START;
    FOR_ITEMS (const CXCursor, member, members) {
        const bool constructs = member->kind == CXCursor_Constructor ||
                                (member->kind == CXCursor_FunctionTemplate &&
                                 clang_getTemplateCursorKind(*member) == CXCursor_Constructor);
        const bool copies = clang_CXXConstructor_isCopyConstructor(*member) ||
                            clang_CXXConstructor_isMoveConstructor(*member) ||
                            clang_CXXMethod_isCopyAssignmentOperator(*member) ||
                            clang_CXXMethod_isMoveAssignmentOperator(*member);
        traits |= member_traits(*member) | (constructs ? HAS_CONSTRUCTORS : 0) |
                  (copies && !clang_CXXMethod_isDefaulted(*member) ? HAS_OWN_COPY : 0);
        has_constructor |= constructs;
        has_default |= clang_CXXConstructor_isDefaultConstructor(*member) &&
                       !clang_CXXMethod_isDeleted(*member);
    }
    return traits | (has_constructor && !has_default ? HAS_HIDDEN_START : 0);
}

static unsigned traits_of(CXType type)
{
    static GHashTable *known;
    known = known ? known : pointer_table(NULL);
    type = clang_getUnqualifiedType(clang_getCanonicalType(type));
    if (array_element(type).kind != CXType_Invalid)
        return traits_of(array_element(type));
    const Standard standard = standard_of(type);
    if (standard == STANDARD_SPAN)
        return HAS_CONSTRUCTORS | HAS_START | HAS_HIDDEN_START;
    if (standard != STANDARD_NONE)
        return HAS_CONSTRUCTORS | HAS_START | (standard == STANDARD_COMPLEX ? 0 : HAS_LIFE);
    if (type.kind != CXType_Record)
        return 0;
    if (!g_hash_table_contains(known, type.data[0])) {
        g_hash_table_insert(known, type.data[0], GUINT_TO_POINTER(HAS_LIFE));
        g_hash_table_insert(known, type.data[0], GUINT_TO_POINTER(class_traits(type)));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(known, type.data[0]));
}

bool is_plain(CXType type)
{
    return !(traits_of(type) & (HAS_LIFE | HAS_OWN_COPY));
}

bool is_plain_aggregate(CXType type)
{
    return !(traits_of(type) & (HAS_LIFE | HAS_OWN_COPY | HAS_CONSTRUCTORS | HAS_HIDDEN_START));
}

bool can_start_anew(CXType type)
{
    return !(traits_of(type) & (HAS_LIFE | HAS_HIDDEN_START));
}

bool starts_unset(CXType type)
{
    return !(traits_of(type) & (HAS_LIFE | HAS_START | HAS_HIDDEN_START));
}

static enum CXVisitorResult find_hidden_start(CXCursor field, CXClientData found)
{
    *(bool *)found |= !can_start_anew(type_of(field));
    return CXVisit_Continue;
}

bool is_pure_constructor(CXCursor constructor)
{
    const CXCursor owner = clang_getCursorSemanticParent(constructor);
    g_autoptr(GArray) members = members_of(owner);
    bool is_hidden = false;
    clang_Type_visitFields(type_of(owner), find_hidden_start, &is_hidden);
    FOR_ITEMS (const CXCursor, member, members)
        is_hidden |=
            (member->kind == CXCursor_FieldDecl || member->kind == CXCursor_CXXBaseSpecifier) &&
            member_traits(*member) & HAS_HIDDEN_START;
    return !is_hidden && standard_of(type_of(owner)) == STANDARD_NONE && is_plain(type_of(owner)) &&
           only_sets_fields(constructor);
}

static bool add_inner_name(CXCursor cursor, void *names)
{
    if (cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl)
        g_hash_table_add(names, (gpointer)name_of(cursor));
    return false;
}

void note_inner_names(Dump *dump, CXCursor function)
{
    const CXCursor owner = clang_getCursorSemanticParent(function);
    g_autoptr(GArray) members = is_class(owner) ? members_of(owner) : NULL;
    cursor_any(function, add_inner_name, dump->inner_names);
    for (guint k = 0; members && k < members->len; k++)
        g_hash_table_add(dump->inner_names, (gpointer)name_of(g_array_index(members, CXCursor, k)));
}

const char *qualified_name(const Dump *dump, CXCursor declaration)
{
    const char *name = name_of(declaration);
    if (declaration.kind == CXCursor_FieldDecl || declaration.kind == CXCursor_ParmDecl)
        return name;
    bool is_qualified = false;
    for (CXCursor owner = clang_getCursorSemanticParent(declaration);
         clang_isDeclaration(owner.kind); owner = clang_getCursorSemanticParent(owner)) {
        if (is_function(owner))
            return name;
        if (is_class(owner))
            return interned_printf("%s::%s", type_text(dump, type_of(owner)), name);
        if (owner.kind == CXCursor_Namespace && !clang_Cursor_isAnonymous(owner) &&
            !clang_Cursor_isInlineNamespace(owner)) {
            name = interned_printf("%s::%s", name_of(owner), name);
            is_qualified = true;
        }
    }
    return !is_qualified && g_hash_table_contains(dump->inner_names, name)
               ? interned_printf("::%s", name)
               : name;
}

bool is_accessible(CXCursor member, CXCursor viewer)
{
    const enum CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(member);
    if (access != CX_CXXPrivate && access != CX_CXXProtected)
        return true;
    for (; is_class(viewer); viewer = clang_getCursorSemanticParent(viewer))
        if (declaration_key(viewer) == declaration_key(clang_getCursorSemanticParent(member)))
            return true;
    return false;
}

bool is_inherited(CXCursor member, CXType object, CXCursor viewer)
{
    return clang_getCXXAccessSpecifier(member) == CX_CXXProtected && is_class(viewer) &&
           declaration_key(clang_getTypeDeclaration(object)) == declaration_key(viewer);
}

static CXCursor only_part(CXCursor cursor)
{
    g_autoptr(GArray) parts = parts_of(cursor);
    return parts->len == 1 ? stripped(g_array_index(parts, CXCursor, 0)) : clang_getNullCursor();
}

/* The name after the dot. In a template libclang may not know what that refers to. */
static bool ends_in_name(CXCursor member, const char *name)
{
    if (member.kind != CXCursor_MemberRefExpr)
        return false;
    CXFile handle = NULL;
    unsigned end = 0;
    clang_getFileLocation(clang_getRangeEnd(clang_getCursorExtent(member)), &handle, NULL, NULL,
                          &end);
    const char *text =
        handle ? clang_getFileContents(clang_Cursor_getTranslationUnit(member), handle, NULL)
               : NULL;
    const size_t length = strlen(name);
    return text && end > length && strncmp(text + end - length, name, length) == 0 &&
           !g_ascii_isalnum(text[end - length - 1]) && text[end - length - 1] != '_';
}

static bool returns_field(CXCursor method, CXCursor field, const char *inner)
{
    const CXCursor statement = only_part(body_of(clang_getCursorDefinition(method)));
    CXCursor value = statement.kind == CXCursor_ReturnStmt ? only_part(statement) : statement;
    const CXType result = clang_getCanonicalType(clang_getCursorResultType(method));
    if (statement.kind != CXCursor_ReturnStmt)
        return false;
    /* A conversion to the type of the result could change the value. */
    if (type_of(value).kind != CXType_Dependent && kind_of(result) != TYPE_POINTER &&
        !clang_equalTypes(clang_getUnqualifiedType(clang_getNonReferenceType(result)),
                          clang_getUnqualifiedType(type_of(value))))
        return false;
    if (inner) {
        value = value.kind == CXCursor_CallExpr ? only_part(value) : clang_getNullCursor();
        value = ends_in_name(value, inner) ? only_part(value) : clang_getNullCursor();
    }
    const CXCursor object = only_part(value);
    return ends_in_name(value, name_of(field)) &&
           (clang_Cursor_isNull(object) || object.kind == CXCursor_CXXThisExpr);
}

CXCursor getter_of(CXCursor field, const char *method)
{
    g_autoptr(GArray) members = members_of(clang_getCursorSemanticParent(field));
    FOR_ITEMS (const CXCursor, member, members) {
        if (member->kind != CXCursor_CXXMethod ||
            clang_getCXXAccessSpecifier(*member) != CX_CXXPublic ||
            !clang_CXXMethod_isConst(*member) || !returns_field(*member, field, method))
            continue;
        /* A call may choose another of that name, which then has to do the same. */
        bool are_alike = true;
        FOR_ITEMS (const CXCursor, other, members)
            if (name_of(*other) == name_of(*member) && clang_Cursor_getNumArguments(*other) <= 0)
                are_alike &= clang_getCXXAccessSpecifier(*other) == CX_CXXPublic &&
                             !clang_CXXMethod_isVirtual(*other) &&
                             returns_field(*other, field, method);
        if (are_alike && clang_Cursor_getNumArguments(*member) == 0)
            return *member;
    }
    return clang_getNullCursor();
}

static bool can_be_named(const char *type)
{
    return !strstr(type, "(lambda") && !strstr(type, "(unnamed") && !strstr(type, "(anonymous");
}

GPtrArray *template_arguments(CXCursor function)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    /* libclang answers for a member function too, but only under this kind. */
    function.kind = CXCursor_FunctionDecl;
    for (int k = 0; k < clang_Cursor_getNumTemplateArguments(function); k++) {
        const enum CXTemplateArgumentKind kind =
            clang_Cursor_getTemplateArgumentKind(function, (unsigned)k);
        const char *text = NULL;
        if (kind == CXTemplateArgumentKind_Type)
            text = type_spelling(clang_getCanonicalType(
                clang_Cursor_getTemplateArgumentType(function, (unsigned)k)));
        else if (kind == CXTemplateArgumentKind_Integral)
            text = interned_printf("%lld",
                                   clang_Cursor_getTemplateArgumentValue(function, (unsigned)k));
        if (!text || !can_be_named(text))
            return NULL;
        g_ptr_array_add(arguments, (gpointer)text);
    }
    return g_steal_pointer(&arguments);
}

static bool add_argument_tests(CXCursor function, CXCursor pattern, GString *test)
{
    g_autoptr(GPtrArray) arguments = template_arguments(function);
    g_autoptr(GArray) parameters = children_of(clang_getCursorDefinition(pattern));
    for (guint k = 0; arguments && k < arguments->len; k++) {
        const CXCursor parameter =
            k < parameters->len ? g_array_index(parameters, CXCursor, k) : pattern;
        const bool is_type = parameter.kind == CXCursor_TemplateTypeParameter;
        const char *name = name_of(parameter);
        if ((!is_type && parameter.kind != CXCursor_NonTypeTemplateParameter) || strchr(name, ':'))
            return false;
        if (*name)
            g_string_append_printf(test, is_type ? "%s__is_same(%s, %s)" : "%s(long)%s == %s",
                                   test->len ? " && " : "", name,
                                   (const char *)arguments->pdata[k]);
    }
    return arguments;
}

const char *instantiation_test(CXCursor function)
{
    g_autoptr(GString) test = g_string_new("");
    const CXCursor pattern = clang_getSpecializedCursorTemplate(function);
    /* An explicit specialization has a text of its own. */
    const bool is_instance =
        !clang_Cursor_isNull(pattern) &&
        clang_equalLocations(clang_getCursorLocation(body_of(function)),
                             clang_getCursorLocation(body_of(clang_getCursorDefinition(pattern))));
    if (is_instance && pattern.kind == CXCursor_FunctionTemplate &&
        !add_argument_tests(function, pattern, test))
        return "";
    for (CXCursor owner = clang_getCursorSemanticParent(function); clang_isDeclaration(owner.kind);
         owner = clang_getCursorSemanticParent(owner)) {
        if (owner.kind == CXCursor_ClassTemplate ||
            owner.kind == CXCursor_ClassTemplatePartialSpecialization || is_function(owner))
            return "";
        if (!is_class(owner) || clang_Type_getNumTemplateArguments(type_of(owner)) <= 0)
            continue;
        const char *type = type_spelling(type_of(owner));
        if (!can_be_named(type))
            return "";
        g_string_append_printf(test, "%s__is_same(%s, %s)", test->len ? " && " : "", name_of(owner),
                               type);
    }
    return test->len > 0 || is_instance ? g_intern_string(test->str) : NULL;
}
