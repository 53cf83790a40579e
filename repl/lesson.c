#include "repl/lesson.h"
void lesson_follow(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED Reply *reply)
{
}
Document *lesson_banner(G_GNUC_UNUSED const Session *session)
{
    return NULL;
}
void lesson_free(G_GNUC_UNUSED Lesson *lesson)
{
}
GPtrArray *lesson_names(void)
{
    return g_ptr_array_new();
}
char *lesson_script(G_GNUC_UNUSED const Session *session)
{
    return NULL;
}
