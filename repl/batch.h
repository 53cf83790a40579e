/* Commands that run without a person: results on standard output, all else on standard error. */
#pragma once

#include "repl/recovery.h"

typedef struct {
    Session *session;
    bool as_json;
    bool may_read_input; /* If a command needs a program and none is open, it is standard input. */
    Recovery *recovery;  /* With it, commands go on after a failure. */
    Status worst;        /* Of the first of those failures. */
} Batch;

/* Each gives the exit status, and has reported a failure. */
Status batch_load(Batch *batch, const char *path, const Source *text);
Status batch_open_all(Batch *batch, const GPtrArray *paths);
Status batch_script(Batch *batch, const Source *script);
/* Runs each line as soon as it arrives. */
Status batch_stream(Batch *batch, FILE *stream);
Status batch_fail(const Batch *batch, const char *command, const GError *error);
