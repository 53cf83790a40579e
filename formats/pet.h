/* The bodies of pet's statements, in the current form and in that of 2013. */
#pragma once

#include "formats/yaml.h"
#include "tree/program.h"

typedef struct {
    Program *program;
    Statement *statement;
    isl_set *instances;
    GHashTable *types;  /* From an array's name to its element type. */
    GHashTable *fields; /* From a field's name to its number. */
    GHashTable *killed; /* The names of the arrays that some statement kills. */
    bool is_conditional;
    GError **error;
} PetReader;

/* Adds the accesses in it to the statement. */
Expr *pet_expression(PetReader *reader, const Yaml *yaml);
/* The condition that a domain [S[i] -> [arguments]] puts on the values of the arguments. `stop` is
 * set to an assignment if the statement must also record that it did not run. */
Expr *pet_condition(PetReader *reader, isl_set *domain, const Yaml *statement, const Expr *body,
                    Expr **stop);
