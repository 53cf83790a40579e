/* The commands that keys and clicks give in a plot. They follow its picture as lines that are not
 * shown, since the process at the keyboard has nothing of a plot but its document. */
#pragma once

#include "render/plot/canvas.h"

void actions_add(Document *picture, const Sight *sight, const Canvas *canvas);
/* These give a command, or NULL. */
char *action_for_key(const Document *picture, int key);
char *action_for_click(const Document *picture, long row, long column);
/* The number of lines before the actions. */
size_t picture_length(const Document *picture);
