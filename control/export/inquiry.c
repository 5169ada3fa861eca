#include "control/export/inquiry.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/protocol/files.h"
#include "control/protocol/reply.h"

void inquiry_cancel(struct inquiry *inquiry)
{
    if (!inquiry->to)
        return;
    if (inquiry->ready)
        event_free(inquiry->ready);
    if (inquiry->fd >= 0)
        close(inquiry->fd);
    message_writer_clear(&inquiry->writer);
    message_reader_clear(&inquiry->reader);
    message_clear(&inquiry->request);
    inquiry->ready = NULL;
    inquiry->to = NULL;
}

static void finish(struct inquiry *inquiry, struct payload payload, const struct error *failure)
{
    inquiry_cancel(inquiry);
    inquiry->done(inquiry->context, payload, failure);
}

static int patience_s(const struct inquiry *inquiry)
{
    return inquiry->is_pinging ? INQUIRY_PING_S : INQUIRY_WORK_S;
}

static void on_ready(evutil_socket_t fd, short what, void *context);

static bool await(struct inquiry *inquiry, struct error *error)
{
    if (inquiry->ready)
        event_free(inquiry->ready);
    inquiry->ready = event_new(inquiry->events, inquiry->fd,
                               inquiry->is_writing ? EV_WRITE : EV_READ, on_ready, inquiry);
    return (inquiry->ready &&
            event_add(inquiry->ready, &(struct timeval){.tv_sec = patience_s(inquiry)}) == 0) ||
           FAIL_NO_MEMORY(error);
}

static bool begin_writing(struct inquiry *inquiry, const struct message *message,
                          struct error *error)
{
    message_writer_clear(&inquiry->writer);
    inquiry->is_writing = true;
    return message_writer_start(&inquiry->writer, message, error) && await(inquiry, error);
}

/* Leaves the last reply in `reply` once it has come. */
static bool advance(struct inquiry *inquiry, struct message *reply, struct error *error)
{
    enum transfer transfer = inquiry->is_writing
                                 ? message_write(&inquiry->writer, inquiry->fd, error)
                                 : message_read(&inquiry->reader, inquiry->fd, reply, error);

    if (transfer == TRANSFER_FAILED)
        return false;
    if (transfer == TRANSFER_CLOSED)
        return FAIL(error, STATUS_SYSTEM, "%s closed the connection", inquiry->to->title);
    if (transfer == TRANSFER_WAITING || inquiry->is_writing) {
        inquiry->is_writing &= transfer == TRANSFER_WAITING;
        return await(inquiry, error);
    }
    if (!reply_unpack(reply, NULL, error))
        return false;
    if (!inquiry->is_pinging)
        return true;
    message_clear(reply);
    inquiry->is_pinging = false;
    return begin_writing(inquiry, &inquiry->request, error);
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    struct inquiry *inquiry = context;
    struct message reply = {0};
    struct error error;
    bool is_well =
        what & (EV_READ | EV_WRITE)
            ? advance(inquiry, &reply, &error)
            : FAIL(&error, STATUS_SYSTEM, "%s did not answer within %d s: it is hung or very busy",
                   inquiry->to->title, patience_s(inquiry));

    (void)fd;
    if (!is_well || reply.json)
        finish(inquiry, reply.payload, is_well ? NULL : &error);
    message_clear(&reply);
}

static bool begin(struct inquiry *inquiry, struct error *error)
{
    inquiry->fd = socket_connect(inquiry->to->socket);
    if (inquiry->fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return FAIL(error, STATUS_SYSTEM, "%s is not running", inquiry->to->title);
    if (inquiry->fd < 0)
        return FAIL(error, STATUS_SYSTEM, "cannot reach %s: %s", inquiry->to->title,
                    strerror(errno));

    struct message ping = {.json = json_pack("{s:s}", "request", "ping")};
    bool begun = ping.json && inquiry->request.json ? begin_writing(inquiry, &ping, error)
                                                    : FAIL_NO_MEMORY(error);

    message_clear(&ping);
    return begun;
}

void inquiry_start(struct inquiry *inquiry, const struct daemon_paths *to, json_t *request)
{
    struct error error;

    inquiry->to = to;
    inquiry->request = (struct message){.json = request};
    inquiry->is_pinging = true;
    if (!begin(inquiry, &error))
        finish(inquiry, (struct payload){0}, &error);
}
