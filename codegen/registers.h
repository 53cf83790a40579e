/* Finds the array elements that jammed and vector loops can hold in variables. */
#pragma once

#include "codegen/element.h"

typedef struct {
    Element element;
    unsigned lanes; /* 0 for a scalar. */
    bool is_read, is_written;
    const char *name; /* Set by the printer. */
    const char *
        reduction; /* If set, it starts from this operator's identity and is added in at the end. */
    const Code *first; /* The first call that touches it. */
} Register;

GArray *registers_new(void);
BORROWED const Register *old_registers_find(const GArray *registers, const Element *element,
                                            unsigned lanes);

/* `path` is the code around `loop`, outermost first, and `held` the registers that exist there.
 * Gives the elements that stay the same throughout the loop, and in `guard` the condition under
 * which the loop touches them, or NULL if it always does. */
GArray *old_registers_across(const Lowered *lowered, const GPtrArray *path, const Code *loop,
                             const GArray *held, Expr **guard);
/* The elements that one iteration of an innermost loop reads several times and never writes. */
GArray *old_registers_within(const Lowered *lowered, const GPtrArray *path, const Code *loop,
                             const GArray *held);
/* The elements into which a concurrent loop accumulates in an order that the user has freed. */
GArray *old_registers_reduced(const Lowered *lowered, const Code *loop, Expr **guard);
