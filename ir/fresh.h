/* New names for generated code. */
#pragma once

#include "base/base.h"

/* `is_numbered` is false for the name as it was wanted, which callers may judge more leniently. */
typedef bool NameIsTaken(const char *name, bool is_numbered, const void *data);

/* The first of `stem`, `stem``joint`2, `stem``joint`3, ... that is not taken. Interned, as are the
 * names that the test is given. */
const char *fresh_name(const char *stem, const char *joint, NameIsTaken *is_taken,
                       const void *data);
/* An identifier made of text such as "a->data", and a suffix: "a_data_pack". Interned. */
const char *identifier_from(const char *text, const char *suffix);
