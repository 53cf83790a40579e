/* C and C++ files in, and back out. */
#pragma once

#include "formats/formats.h"

FileReader read_c;
/* The file of some regions, with `texts[k]` in place of region k unless that is NULL. */
char *c_write(const Region *const *regions, char *const *texts, size_t count);
