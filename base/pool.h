/* Memory for isl's and GMP's many small, short-lived objects. */
#pragma once

#include <stddef.h>

/* Until this is called, all requests go to malloc. */
void pool_start(void);
/* NULL if memory has run out. */
void *pool_take(size_t size);
/* These also accept what malloc gave. */
void *pool_resize(void *object, size_t size);
void pool_give_back(void *object);
