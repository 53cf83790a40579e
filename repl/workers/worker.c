#include "repl/workers/worker.h"

#include "repl/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A worker's end of its socket. */
enum { CHANNEL = STDERR_FILENO + 1 };
enum { CHUNK_BYTES = 1 << 18, LONGEST_LOG = 4000, EXIT_MILLISECONDS = 2000 };

/* Precedes a packed document or, with PART_COUNT, the JobOutcome. */
typedef struct {
    size_t part, length;
} Header;

/* What starts a job: its socket, and a file that holds the request and then becomes its standard
 * error. The request follows a zero byte, so that a job which dies early seems to have said
 * nothing. */
typedef struct {
    int socket, log;
} JobFiles;

/* A message of one byte that carries JobFiles. */
typedef struct {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(JobFiles))];
    struct msghdr header;
} FilesMessage;

static void message_init(FilesMessage *message)
{
    *message = (FilesMessage){.data = {&message->byte, 1},
                              .header = {.msg_iov = &message->data,
                                         .msg_iovlen = 1,
                                         .msg_control = message->rights,
                                         .msg_controllen = sizeof message->rights}};
}

static void send_bytes(const void *bytes, size_t length)
{
    for (size_t sent = 0; sent < length;) {
        const ssize_t count =
            send(CHANNEL, (const char *)bytes + sent, length - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            _exit(0);
        sent += (size_t)MAX(count, 0);
    }
}

static void send_frame(size_t part, const void *bytes, size_t length)
{
    send_bytes(&(Header){part, length}, sizeof(Header));
    send_bytes(bytes, length);
}

void worker_send(JobPart part, Document *document)
{
    g_autoptr(GVariant) packed = g_variant_ref_sink(document_pack(document));
    document_unref(document);
    send_frame(part, g_variant_get_data(packed), g_variant_get_size(packed));
}

/* isl cannot be asked to stop, so a busy worker watches its socket from a signal handler. That also
 * ends it when the process at the keyboard is killed. */
static void on_input(G_GNUC_UNUSED int number)
{
    const int before = errno;
    char byte = 0;
    const ssize_t count = recv(CHANNEL, &byte, 1, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        _exit(0);
    if (count > 0)
        raise(SIGINT);
    errno = before;
}

static void do_job(Host *host, JobFiles files)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(files.log, false, NULL);
    Request request;
    const char *bytes = g_mapped_file_get_contents(file) + 1;
    memcpy(&request, bytes, sizeof request);
    g_autofree char *text = g_strdup(bytes + sizeof request);
    if (ftruncate(files.log, 0) != 0 || lseek(files.log, 0, SEEK_SET) != 0)
        _exit(STATUS_ERROR);
    dup2(files.log, STDERR_FILENO);
    dup3(files.socket, CHANNEL, O_CLOEXEC);
    closefrom(CHANNEL + 1);
    signal(SIGCHLD, SIG_DFL);
    fcntl(CHANNEL, F_SETOWN, getpid());
    fcntl(CHANNEL, F_SETFL, O_ASYNC);
    raise(SIGIO);
    JobOutcome outcome;
    memset(&outcome, 0, sizeof outcome);
    request.job(host, &request, text, &outcome);
    guard_stop();
    fcntl(CHANNEL, F_SETFL, 0);
    send_frame(PART_COUNT, &outcome, sizeof outcome);
}

static JobFiles receive_files(void)
{
    for (;;) {
        FilesMessage message;
        message_init(&message);
        const ssize_t count = recvmsg(CHANNEL, &message.header, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            _exit(0);
        /* A bare byte is an interruption that came too late. */
        const struct cmsghdr *rights = count > 0 ? CMSG_FIRSTHDR(&message.header) : NULL;
        JobFiles files;
        if (rights)
            return *(JobFiles *)memcpy(&files, CMSG_DATA(rights), sizeof files);
    }
}

static _Noreturn void serve(Session *session, int socket)
{
    setsid();
    dup2(socket, CHANNEL);
    closefrom(CHANNEL + 1);
    const int nothing = open("/dev/null", O_RDWR);
    for (int descriptor = 0; descriptor < CHANNEL; descriptor++)
        dup2(nothing, descriptor);
    signal(SIGINT, SIG_DFL);
    sigaction(SIGIO, &(struct sigaction){.sa_handler = on_input, .sa_flags = SA_RESTART}, NULL);
    for (Host host = {session, NULL};;) {
        signal(SIGCHLD, SIG_IGN);
        const JobFiles files = receive_files();
        const pid_t child = fork();
        if (child == 0) {
            do_job(&host, files);
            continue;
        }
        if (child < 0 && ftruncate(files.log, 0) == 0 && lseek(files.log, 0, SEEK_SET) == 0)
            dprintf(files.log, "cannot start a process: %s\n", g_strerror(errno));
        close(files.socket);
        close(files.log);
    }
}

/* From here on, the side of the process at the keyboard. */

static GQueue workers = G_QUEUE_INIT;

static Worker *worker_new(int *other_end)
{
    static unsigned count;
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){.id = ++count,
                       .started = g_get_monotonic_time(),
                       .socket = ends[0],
                       .log = -1,
                       .incoming = g_byte_array_new()};
    *other_end = ends[1];
    g_queue_push_tail(&workers, worker);
    return worker;
}

static void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Whether the kernel has killed any process for lack of memory since this was last called. */
static bool has_new_memory_kill(void)
{
    static const char field[] = "\noom_kill ";
    static guint64 known;
    g_autofree char *text = NULL;
    const char *found =
        g_file_get_contents("/proc/vmstat", &text, NULL, NULL) ? strstr(text, field) : NULL;
    const guint64 before = known;
    known = found ? g_ascii_strtoull(found + strlen(field), NULL, 10) : 0;
    return known > before;
}

/* A job reports its own crashes and limits (repl/guard.h), so one that is silent was killed. */
static Document *cause_of_death(const Worker *worker)
{
    char log[LONGEST_LOG + 1] = {0};
    Document *cause = document_new();
    if (worker->is_interrupted)
        document_print(cause, STYLE_WARNING, "cancelled");
    else if (pread(worker->log, log, LONGEST_LOG, 0) > 0 && *log)
        document_print(cause, STYLE_BAD, "%s", g_strchomp(log));
    else if (has_new_memory_kill())
        document_print(cause, STYLE_BAD,
                       "stopped: the system ran out of memory, and this was killed");
    else
        document_print(cause, STYLE_BAD,
                       "stopped: the process that did this was killed from outside");
    return cause;
}

static void mark_dead(Worker *worker)
{
    document_unref(worker->parts[PART_RESULT]);
    worker->parts[PART_RESULT] = cause_of_death(worker);
    worker->state = WORKER_DEAD;
    worker->outcome = (JobOutcome){.status = STATUS_ERROR};
    close_once(&worker->socket);
    close_once(&worker->log);
}

Worker *worker_first(Session *session)
{
    int other_end = -1;
    Worker *worker = worker_new(&other_end);
    /* Workers outlive their parents, and are then this process's to collect. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    has_new_memory_kill();
    fflush(NULL);
    if (other_end >= 0 && fork() == 0)
        serve(session, other_end);
    close_once(&other_end);
    session_free(session);
    worker->state = WORKER_DONE;
    return worker;
}

static bool send_files(const Worker *parent, JobFiles files)
{
    FilesMessage message;
    message_init(&message);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof files), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &files, sizeof files);
    return sendmsg(parent->socket, &message.header, MSG_NOSIGNAL) == 1;
}

Worker *worker_fork(const Worker *parent, const Request *request, const char *text)
{
    int other_end = -1;
    Worker *worker = worker_new(&other_end);
    worker->parent = parent->id;
    worker->request = *request;
    worker->log = memfd_create("pleach", MFD_CLOEXEC);
    const size_t length = strlen(text) + 1;
    const struct iovec pieces[] = {
        {"", 1}, {&worker->request, sizeof *request}, {(char *)text, length}};
    if (writev(worker->log, pieces, G_N_ELEMENTS(pieces)) !=
            (ssize_t)(1 + sizeof *request + length) ||
        !send_files(parent, (JobFiles){other_end, worker->log}))
        mark_dead(worker);
    close_once(&other_end);
    return worker;
}

void worker_free(Worker *worker)
{
    if (!worker)
        return;
    g_queue_remove(&workers, worker);
    close_once(&worker->socket);
    close_once(&worker->log);
    for (size_t part = 0; part < PART_COUNT; part++)
        document_unref(worker->parts[part]);
    g_byte_array_unref(worker->incoming);
    g_free(worker);
}

void worker_interrupt(Worker *worker)
{
    if (worker->state != WORKER_BUSY)
        return;
    const bool is_second = worker->is_interrupted;
    worker->is_interrupted = true;
    if (is_second || send(worker->socket, "!", 1, MSG_NOSIGNAL) != 1)
        mark_dead(worker);
}

bool worker_take(Worker *worker, JobPart part, Document **kept)
{
    if (!worker || !worker->parts[part])
        return false;
    document_unref(*kept);
    *kept = g_steal_pointer(&worker->parts[part]);
    return true;
}

gint64 worker_milliseconds(const Worker *worker)
{
    return (g_get_monotonic_time() - worker->started) / G_TIME_SPAN_MILLISECOND;
}

static void take_frame(Worker *worker, Header header, const guint8 *bytes)
{
    if (header.part == PART_COUNT) {
        memcpy(&worker->outcome, bytes, sizeof(JobOutcome));
        worker->state = WORKER_DONE;
        close_once(&worker->log);
        return;
    }
    g_autoptr(GVariant) packed = g_variant_ref_sink(g_variant_new_from_data(
        G_VARIANT_TYPE("(ayayay)"), bytes, header.length, true, NULL, NULL));
    document_unref(worker->parts[header.part]);
    worker->parts[header.part] = document_unpack(packed);
}

/* Reads one chunk at most, so that keys are answered between the chunks of a large document. */
static void receive(Worker *worker)
{
    static guint8 chunk[CHUNK_BYTES];
    const ssize_t count = recv(worker->socket, chunk, sizeof chunk, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        mark_dead(worker);
    GByteArray *incoming = g_byte_array_append(worker->incoming, chunk, (guint)MAX(count, 0));
    for (Header header; worker->state == WORKER_BUSY && incoming->len >= sizeof header;) {
        memcpy(&header, incoming->data, sizeof header);
        if (incoming->len - sizeof header < header.length)
            return;
        take_frame(worker, header, incoming->data + sizeof header);
        g_byte_array_remove_range(incoming, 0, (guint)(sizeof header + header.length));
    }
    if (worker->state != WORKER_BUSY)
        g_free(g_byte_array_steal(incoming, NULL));
}

void worker_wait(Worker *worker, int milliseconds)
{
    while (worker->state == WORKER_BUSY && worker_milliseconds(worker) < milliseconds)
        if (poll(&(struct pollfd){worker->socket, POLLIN, 0}, 1,
                 (int)MAX(milliseconds - worker_milliseconds(worker), 0)) > 0)
            receive(worker);
}

void workers_poll(struct pollfd *others, size_t count, int milliseconds)
{
    g_autofree struct pollfd *all = g_new(struct pollfd, count + workers.length);
    size_t length = 0;
    for (const GList *link = workers.head; link; link = link->next)
        all[length++] = (struct pollfd){((const Worker *)link->data)->socket, POLLIN, 0};
    memcpy(all + length, others, count * sizeof *others);
    poll(all, length + count, milliseconds);
    memcpy(others, all + length, count * sizeof *others);
    length = 0;
    for (const GList *link = workers.head; link; link = link->next)
        if (all[length++].revents)
            receive(link->data);
}

bool workers_are_busy(void)
{
    for (const GList *link = workers.head; link; link = link->next)
        if (((const Worker *)link->data)->state == WORKER_BUSY)
            return true;
    return false;
}

void workers_reap(bool all)
{
    for (int patience = all ? EXIT_MILLISECONDS : 0;;) {
        const pid_t ended = waitpid(-1, NULL, WNOHANG);
        if (ended < 0 || (ended == 0 && patience-- == 0))
            return;
        if (ended == 0)
            g_usleep(G_TIME_SPAN_MILLISECOND);
    }
}
