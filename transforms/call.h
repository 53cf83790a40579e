/* A command with its arguments: read from a line, or put together by a search. */
#pragma once

#include "ir/expr.h"
#include "tree/formula.h"

/* How a command is written. Counts, completion, help and the reference page all come from this. */
typedef struct {
    const char *name;
    /* Capitals stand for values, brackets for what may be left out, "|" for a choice and "..." for
     * more of the same. A CONDITION, EXPRESSION, COMMAND or TEXT may be several words. */
    const char *arguments;
    const char *summary;
    const char *details; /* May be NULL. */
    /* A built-in example's name, then commands that run on it, with " | " between them. */
    const char *example;
    const char *key; /* "K COMMAND": in the explorer, the key K types or runs that. May be NULL. */
} Syntax;

typedef enum {
    WORD_TEXT, /* A name or keyword, or a part of what the command has yet to read. */
    WORD_NUMBER,
    WORD_EXPRESSION,
    WORD_VALUE,      /* Of a loop. */
    WORD_STATEMENTS, /* Of Tuple. */
    WORD_ABSENT,     /* An optional argument that is left out. */
} WordKind;

typedef struct {
    char *text; /* As it is, or would be, typed. */
    Span span;
    bool is_quoted;
    WordKind kind;
    union {
        long number;
        Expr *expr;
        Formula *value;
        GPtrArray *statements;
    };
} Word;

typedef struct Transform Transform;

typedef struct {
    Source *line;               /* NULL unless it was read. */
    const Transform *transform; /* Set if it was put together; see call_transform. */
    Word name;                  /* Its text is NULL if the line is blank. */
    GArray *words;
    Word target; /* After `at`. */
    bool is_forced, reassociates;
} Call;

Call *call_parse(const Source *line, GError **error);
Call *call_of(const char *line);
Call *call_ref(const Call *call);
void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)
/* Arguments for call_add, which borrow what they are given. */
static inline Word arg_name(const char *name)
{
    return (Word){.text = (char *)name};
}

static inline Word arg_number(long number)
{
    return (Word){.kind = WORD_NUMBER, .number = number};
}

/* A number that is left out where it is the default. */
static inline Word arg_unless(long number, long usual)
{
    return (Word){.kind = number == usual ? WORD_ABSENT : WORD_NUMBER, .number = number};
}

static inline Word arg_expr(const Expr *expr)
{
    return (Word){.kind = WORD_EXPRESSION, .expr = (Expr *)expr};
}

static inline Word arg_value(const Formula *value)
{
    return (Word){.kind = WORD_VALUE, .value = (Formula *)value};
}

static inline Word arg_statements(const GPtrArray *statements)
{
    return (Word){.kind = WORD_STATEMENTS, .statements = (GPtrArray *)statements};
}

Call *call_new(const char *name, const Word *arguments, size_t count);
void call_add(Call *call, Word argument);
/* The call without its target and `force`, and with only the words from `first` to before `end`. */
Call *call_part(const Call *call, size_t first, size_t end);

bool call_check(const Call *call, const Syntax *syntax, GError **error);
/* The call as it would be typed, without its target. */
char *call_text_of(const Call *call);
/* The text as one word. */
char *word_quoted(const char *text);

static inline size_t call_count(const Call *call)
{
    return call->words->len;
}

static inline BORROWED const Word *call_word(const Call *call, size_t position)
{
    return &g_array_index(call->words, Word, position);
}

/* Whether there is a word at this position, and it is the keyword. */
bool call_says(const Call *call, size_t position, const char *keyword);
/* Points at the word, or past the last one. */
void *call_fail(const Call *call, size_t position, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Of choices such as {16,32}, this takes the first. */
bool call_number(const Call *call, size_t position, const char *what, long least, long most,
                 long *value, GError **error);
/* Takes a last word `on` or `off`; none is `on`. */
bool call_switch(const Call *call, size_t word, bool *on, GError **error);
/* The text from one word to before another, as typed. A single quoted word loses its quotes. */
char *call_rest(const Call *call, size_t first, size_t end);
/* Where that text starts in the line. */
size_t call_offset(const Call *call, size_t position);
Expr *call_expression(const Call *call, size_t first, size_t end, GError **error);
/* One expression for each word, or for each run of words that operators join. */
GPtrArray *call_expressions(const Call *call, size_t first, size_t end, GError **error);
/* The placeholders and keywords that the syntax allows at a position. */
GPtrArray *syntax_expects(const Syntax *syntax, size_t position);
