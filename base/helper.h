/* The programs that come with pleach. */
#pragma once

#include "base/base.h"

/* Where one is: beside this program, or installed with it. NULL if it is missing. */
char *helper_executable(const char *name);
