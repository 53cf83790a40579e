/* A roofline: nests by the operations that they do for each byte, under the machine's limits. */
#pragma once

#include "render/document.h"

enum { ROOFS = 3 };

typedef struct {
    char *label;
    size_t node;
    double intensity; /* Operations for each byte. */
    double rate;      /* Operations a second. */
    double share;     /* Of the time. */
} RooflinePoint;

typedef struct {
    double peak; /* Operations a second. */
    struct {
        const char *name;
        double bandwidth; /* Bytes a second. */
    } roofs[ROOFS];
    GArray *points;
} Roofline;

Roofline roofline_new(double peak);
void roofline_clear(Roofline *roofline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Roofline, roofline_clear)

Document *roofline_text(const Roofline *roofline, size_t width, size_t height);
char *roofline_svg(const Roofline *roofline);
