/* What the figures for slides share. */
#pragma once

#include "base/base.h"

#define SVG_RED "#d7191c"
#define SVG_GREY "#707070"

/* The text is escaped; the attributes are written as they are. */
void svg_text(GString *out, double x, double y, const char *attributes, const char *text);
/* Any bytes as XML's character data. */
char *svg_escaped(const char *text);
/* The document around some elements, with the arrowheads #kept and #broken. */
char *svg_finish(TAKE GString *body, double width, double height);
