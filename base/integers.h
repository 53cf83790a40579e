/* Quick arithmetic for the small integers that isl mostly works with. */
#pragma once

/* To be called before any of GMP's integers exists. */
void integers_start(void);
