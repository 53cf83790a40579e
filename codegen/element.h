/* What a call touches, in terms of the counters around it. */
#pragma once

#include "codegen/code.h"
#include "codegen/lower.h"

typedef struct {
    const Array *array; /* The buffer, if the access goes to one. */
    GPtrArray *index; /* Of Expr. Only a buffer's leading subscripts if the access is not exact. */
    bool is_exact;
    bool is_moved; /* The statement's own text does not name it. */
} Element;

Element element_of(const Lowered *lowered, const Code *call, const Access *access);
void element_clear(Element *element);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Element, element_clear)

bool element_mentions(const Element *element, unsigned depth);
/* An expression over a statement's iterators, in terms of the call's arguments. */
Expr *call_value(const Code *call, const Expr *expr);
