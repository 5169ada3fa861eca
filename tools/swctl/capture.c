#include "tools/swctl/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "control/protocol/client.h"
#include "tools/swctl/command.h"
#include "tools/swctl/interrupt.h"

#define IDLE_WAIT_MS 10
#define BUSY_BYTES (256 << 10) /* after a read of so much, the next comes at once */
#define WRITE_WAIT_MS 500
#define BLOCK_ALIGNMENT_BYTES 4

struct session {
    const struct switch_paths *paths;
    const char *name; /* of the output, for messages */
    int fd;
    bool may_block;
    bool has_no_reader;
    uint64_t written_bytes;
    time_t asked_s;
    json_t *id;

    /* As of the last reply. */
    json_int_t packets;
    json_int_t missed;
    int is_complete;
};

static json_t *field(const char *text)
{
    return message_text(text ? text : "");
}

static bool fail_to_read(struct error *error)
{
    return FAIL(error, STATUS_SYSTEM,
                "the switch sent a capture that version " SLUICE_VERSION " cannot read");
}

static bool start(struct session *session, const struct capture_order *order, struct error *error)
{
    json_t *request = json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "request", "capture_start",
                                "ports", field(order->ports), "direction", field(order->direction),
                                "filter", field(order->filter), "snap", field(order->snap), "count",
                                field(order->count), "duration", field(order->duration));
    struct payload line = {0};

    if (!client_fetch(session->paths, request, &line, error))
        return false;

    json_t *answer = json_loadb(line.bytes, line.length, 0, NULL);

    session->id = json_incref(json_object_get(answer, "capture"));
    json_decref(answer);
    free(line.bytes);
    return session->id || fail_to_read(error);
}

/* The caller frees `reply`, which may be NULL. */
static bool ask(struct session *session, const char *action, struct payload *reply,
                struct error *error)
{
    session->asked_s = time(NULL);
    return client_fetch(session->paths,
                        json_pack("{s:s, s:O, s:s}", "request", "capture_read", "capture",
                                  session->id, "action", action),
                        reply, error);
}

static bool fail_to_write(const struct session *session, struct error *error)
{
    return FAIL(error, STATUS_SYSTEM, "cannot write %s: %s", session->name, strerror(errno));
}

/* A disk can fill just between two blocks, and the capture would then look whole. */
static bool fail_and_cut_off(const struct session *session, struct error *error)
{
    struct stat facts;

    fail_to_write(session, error);
    if (!session->may_block && fstat(session->fd, &facts) == 0 && session->written_bytes &&
        session->written_bytes % BLOCK_ALIGNMENT_BYTES == 0)
        (void)!ftruncate(session->fd, facts.st_size - 1);
    return false;
}

/* While a reader is slow the switch is told that we are still there, unless it has `ended`. */
static bool write_out(struct session *session, struct payload rest, bool ended, struct error *error)
{
    while (rest.length && !session->has_no_reader) {
        size_t step = session->may_block && rest.length > PIPE_BUF ? PIPE_BUF : rest.length;

        if (!ended && time(NULL) != session->asked_s && !ask(session, "keep", NULL, error))
            return false;
        if (session->may_block &&
            poll(&(struct pollfd){session->fd, POLLOUT, 0}, 1, WRITE_WAIT_MS) <= 0) {
            session->has_no_reader = interrupted_within(0, session->fd);
            continue;
        }

        ssize_t written = write(session->fd, rest.bytes, step);

        session->written_bytes += written > 0 ? (uint64_t)written : 0;
        if (written >= 0)
            rest = (struct payload){rest.bytes + written, rest.length - (size_t)written};
        else if (errno == EPIPE)
            session->has_no_reader = true;
        else if (errno != EINTR && errno != EAGAIN)
            return fail_and_cut_off(session, error);
    }
    return true;
}

/* Asks once, and writes what comes. Gives how much that was. */
static bool relay(struct session *session, bool ends, size_t *bytes, struct error *error)
{
    struct payload reply = {0};

    if (!ask(session, ends ? "stop" : "read", &reply, error))
        return false;

    const char *newline = reply.length ? memchr(reply.bytes, '\n', reply.length) : NULL;
    size_t line_bytes = newline ? (size_t)(newline - reply.bytes) + 1 : 0;
    json_t *progress = json_loadb(reply.bytes, line_bytes, 0, NULL);
    bool is_read = json_unpack(progress, "{s:I, s:I, s:b}", "packets", &session->packets, "missed",
                               &session->missed, "complete", &session->is_complete) == 0;

    *bytes = reply.length - line_bytes;

    bool relayed = is_read ? write_out(session, (struct payload){reply.bytes + line_bytes, *bytes},
                                       ends, error)
                           : fail_to_read(error);

    json_decref(progress);
    free(reply.bytes);
    return relayed;
}

static bool open_output(struct session *session, const char *path, struct error *error)
{
    struct stat facts;

    if (session->fd < 0)
        session->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (session->fd < 0 || fstat(session->fd, &facts) != 0)
        return fail_to_write(session, error);
    session->may_block = !S_ISREG(facts.st_mode);
    return true;
}

static bool copy(struct session *session, const struct capture_order *order, struct error *error)
{
    struct error ignored;
    size_t bytes = 0;
    bool is_well = open_output(session, order->path, error);

    if (is_well && !order->is_quiet)
        fprintf(stderr, "Capturing on %s\n", order->ports);
    while (is_well && (is_well = relay(session, false, &bytes, error)) && !session->is_complete &&
           !session->has_no_reader &&
           !interrupted_within(bytes < BUSY_BYTES ? IDLE_WAIT_MS : 0, session->fd))
        continue;
    if (!is_well) {
        (void)ask(session, "stop", NULL, &ignored); /* or it ends by itself */
        return false;
    }
    if (!relay(session, true, &bytes, error))
        return false;
    if (!order->is_quiet || session->missed)
        fprintf(stderr, "%lld packet%s captured, %lld missed\n", session->packets,
                session->packets == 1 ? "" : "s", session->missed);
    return true;
}

/* A file is opened only once the capture is accepted, so a bad filter spoils none. */
bool capture_run(const struct switch_paths *paths, const struct capture_order *order,
                 struct error *error)
{
    bool to_stdout = strcmp(order->path, "-") == 0;
    struct session session = {.paths = paths,
                              .name = to_stdout ? "the output" : order->path,
                              .fd = to_stdout ? STDOUT_FILENO : -1};
    struct stat facts;

    /* But opening a named pipe waits for its reader, for longer than the switch would. */
    if (!to_stdout && stat(order->path, &facts) == 0 && S_ISFIFO(facts.st_mode) &&
        !open_output(&session, order->path, error))
        return false;
    interrupts_hold();
    (void)signal(SIGXFSZ, SIG_IGN);

    bool copied = start(&session, order, error) && copy(&session, order, error);

    json_decref(session.id);
    if (!to_stdout && session.fd >= 0 && close(session.fd) != 0 && copied)
        return fail_to_write(&session, error);
    return copied;
}

bool run_capture(const struct invocation *invocation, struct error *error)
{
    const char *const *options = invocation->options;

    if (options[OPTION_FILTER] && invocation->word_count > 1)
        return FAIL(error, STATUS_BAD_INPUT, "give the filter after the ports or with --filter");
    if ((!options[OPTION_PCAPNG] || strcmp(options[OPTION_PCAPNG], "-") == 0) &&
        isatty(STDOUT_FILENO))
        return FAIL(error, STATUS_BAD_INPUT,
                    "a capture is not for a terminal: add --pcapng FILE, or `| tshark -r -`");

    char *filter = join_words(invocation->words + 1, invocation->word_count - 1, error);
    const struct capture_order order = {
        .ports = invocation->words[0],
        .direction = options[OPTION_DIRECTION],
        .filter = options[OPTION_FILTER] ? options[OPTION_FILTER] : filter,
        .snap = options[OPTION_SNAP],
        .count = options[OPTION_LIMIT],
        .duration = options[OPTION_DURATION],
        .path = options[OPTION_PCAPNG] ? options[OPTION_PCAPNG] : "-",
    };
    bool captured = filter && capture_run(&invocation->paths, &order, error);

    free(filter);
    return captured;
}
