/* Processes that hold a copy of the session.
 *
 * A worker does one job and then stays, ready to fork further workers from the session as the job
 * left it. So to accept a job's changes and warm caches is to keep its worker, and to cancel a job
 * or survive its crash is to keep the one before. A worker ends when its socket is closed. */
#pragma once

#include "repl/workers/job.h"

#include <poll.h>

typedef enum { WORKER_BUSY, WORKER_DONE, WORKER_DEAD } WorkerState;

typedef struct {
    WorkerState state;
    unsigned id, parent;
    Request request;
    gint64 started;
    Document *parts[PART_COUNT]; /* If it died at work, PART_RESULT says why. */
    JobOutcome outcome;
    bool is_interrupted;
    int socket, log;
    GByteArray *incoming;
} Worker;

/* Moves the session to a process of its own. */
Worker *worker_first(TAKE Session *session);
Worker *worker_fork(const Worker *parent, const Request *request, const char *text);
void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)
/* Raises SIGINT in the job, which ends it unless it catches that. The second time, it ends. */
void worker_interrupt(Worker *worker);
/* Moves a part that has arrived to `kept`. False if there is none. */
bool worker_take(Worker *worker, JobPart part, Document **kept);
gint64 worker_milliseconds(const Worker *worker);
/* Waits for this worker alone. */
void worker_wait(Worker *worker, int milliseconds);

/* Like poll, but also returns when any worker has sent something, which it reads. */
void workers_poll(struct pollfd *others, size_t count, int milliseconds);
bool workers_are_busy(void);
/* Collects the processes that have ended. With `all`, waits a moment for the others too. */
void workers_reap(bool all);

/* In a job. */
void worker_send(JobPart part, TAKE Document *document);
