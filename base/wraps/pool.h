/* Memory for isl's and GMP's many small, short-lived objects. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It is off under a memory checker, unless the variable PLEACH_POOL is set. */
bool pool_is_on(void);
/* NULL if memory has run out. */
void *pool_take(size_t size);
/* These also accept what malloc gave. */
void *pool_resize(void *object, size_t size);
void pool_give_back(void *object);
