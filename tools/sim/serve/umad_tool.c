/* The MADs that one tool sends and is given. */
#include "tools/sim/serve/umad_tool.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <event2/buffer.h>

#include "tools/sim/serve/path_records.h"
#include "tools/sim/serve/table_segments.h"

#define TAG_SHIFT 48
#define PATIENCE_TICKS 4
#define DATAGRAMS_PER_TURN 64
#define MAX_BACKLOG_BYTES (16 << 20) /* a table of 50,000 segments */

struct socket_name socket_name_make(const char *format, ...)
{
    struct socket_name name = {.address.sun_family = AF_UNIX};
    char *text = name.address.sun_path + 1;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(name.address.sun_path) - 1, format, arguments);
    va_end(arguments);
    name.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(text) + 2);
    return name;
}

int socket_open_named(const struct socket_name *name)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, (const struct sockaddr *)&name->address, name->length) == 0))
        return fd;

    int cause = errno;

    close(fd);
    errno = cause;
    return -1;
}

ssize_t socket_receive(int fd, void *buffer, size_t bytes, struct sender *sender)
{
    /* The credentials come first and fill it, so no descriptor can be pressed on us. */
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } extra;
    struct msghdr message = {
        .msg_name = &sender->name.address,
        .msg_namelen = sizeof(sender->name.address),
        .msg_iov = &(struct iovec){buffer, bytes},
        .msg_iovlen = 1,
        .msg_control = &extra,
        .msg_controllen = sizeof(extra),
    };

    *sender = (struct sender){0};

    ssize_t length = recvmsg(fd, &message, MSG_TRUNC | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = length < 0 ? NULL : CMSG_FIRSTHDR(&message);
    struct ucred credentials;

    sender->name.length = message.msg_namelen;
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_CREDENTIALS) {
        memcpy(&credentials, CMSG_DATA(header), sizeof(credentials));
        sender->pid = credentials.pid;
        sender->is_owner = credentials.uid == getuid();
    }
    return length;
}

static void watch_for_room(struct tool *tool, bool wants_room)
{
    struct epoll_event event = {EPOLLIN | (wants_room ? EPOLLOUT : 0), {.ptr = tool}};

    tool->is_gone |= epoll_ctl(tool->bus->epoll_fd, EPOLL_CTL_MOD, tool->fd, &event) != 0;
}

/* False if it must wait. */
static bool try_to_send(struct tool *tool, const void *datagram)
{
    if (send(tool->fd, datagram, sizeof(struct umad_datagram), 0) >= 0)
        return true;
    tool->is_gone |= errno != EAGAIN;
    return tool->is_gone;
}

/* One that reads nothing loses what comes past the limit, as on a real port. */
static void give(struct tool *tool, const struct mad *mad, size_t bytes, int status)
{
    size_t waiting_bytes = evbuffer_get_length(tool->backlog);
    struct umad_datagram datagram = {
        .dlid = htobe16(mad->dlid),
        .slid = htobe16(mad->slid),
        .destination_qp = htobe32(!mad_is_smp(mad)),
        .source_qp = htobe32(!mad_is_smp(mad)),
        .status = htobe32((uint32_t)status),
        .mark = UMAD_DATAGRAM_MARK,
        .length = htobe64(bytes),
    };

    memcpy(datagram.mad, mad->bytes, MAD_BYTES);
    if ((!waiting_bytes && try_to_send(tool, &datagram)) || waiting_bytes >= MAX_BACKLOG_BYTES)
        return;
    if (evbuffer_add(tool->backlog, &datagram, sizeof(datagram)) == 0 && !waiting_bytes)
        watch_for_room(tool, true);
}

static void send_backlog(struct tool *tool)
{
    struct umad_datagram datagram;

    while (evbuffer_copyout(tool->backlog, &datagram, sizeof(datagram)) > 0 &&
           try_to_send(tool, &datagram)) {
        (void)evbuffer_drain(tool->backlog, sizeof(datagram));
        if (!evbuffer_get_length(tool->backlog))
            watch_for_room(tool, false);
    }
}

static bool is_reply(const struct mad *mad)
{
    return mad_is_answer(mad) || mad->header.method == UMAD_METHOD_TRAP_REPRESS;
}

static void time_out(struct tool *tool, struct mad request)
{
    request.slid = request.dlid;
    give(tool, &request, MAD_BYTES, ETIMEDOUT);
}

/* Whether it was open. */
static bool close_request(struct tool *tool, __be64 transaction)
{
    for (unsigned index = 0; index < tool->request_count; index++) {
        if (tool->requests[index].mad.header.tid != transaction)
            continue;
        memmove(&tool->requests[index], &tool->requests[index + 1],
                (--tool->request_count - index) * sizeof(*tool->requests));
        return true;
    }
    return false;
}

static void give_up_oldest(struct tool *tool)
{
    time_out(tool, tool->requests[0].mad);
    (void)close_request(tool, tool->requests[0].mad.header.tid);
}

void tool_tick(struct tool *tool)
{
    for (unsigned index = 0; index < tool->request_count; index++)
        tool->requests[index].age_ticks++;
    while (tool->request_count && tool->requests[0].age_ticks > PATIENCE_TICKS)
        give_up_oldest(tool);
}

/* The preload crashes on a class that is not yet registered, as SA is not until a first sweep. */
static bool takes(struct tool *tool, const struct mad *mad)
{
    if (!is_reply(mad))
        return tool->is_manager && (mad_is_smp(mad) || tool->has_sent);
    return be64toh(mad->header.tid) >> TAG_SHIFT == tool->tag &&
           (!mad_is_smp(mad) || close_request(tool, mad->header.tid));
}

bool tool_receive(void *context, const struct mad *mad)
{
    struct tool *tool = context;
    bool keeps_length = mad->header.mgmt_class == UMAD_CLASS_SUBN_ADM && tool->bus->passing_bytes;

    if (!takes(tool, mad))
        return false;
    give(tool, mad, keeps_length ? tool->bus->passing_bytes : MAD_BYTES, 0);
    return true;
}

/* Whether it is for the administrator of a manager that has none, or that has left. */
static bool needs_stand_in(const struct tool *tool, const struct mad *mad)
{
    const struct managed_node *node = subnet_node(tool->subnet, tool->host);

    if (mad->header.mgmt_class != UMAD_CLASS_SUBN_ADM || !mad_wants_answer(mad) ||
        mad->dlid != node->address.manager_lid || node->ports[1].state != LINK_ACTIVE)
        return false;
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++) {
        const struct tool *other = tool->bus->tools[slot];

        if (other && other->is_manager && other->has_sent && other->subnet == tool->subnet &&
            subnet_node(other->subnet, other->host)->address.lid == mad->dlid)
            return false;
    }
    return true;
}

static bool stand_in(struct tool *tool, const struct mad *request)
{
    size_t bytes;
    struct umad_sa_packet *answer = path_records_answer(tool->subnet, request, &bytes), segment;
    struct mad mad = {.dlid = subnet_node(tool->subnet, tool->host)->address.lid,
                      .slid = request->dlid};

    if (!answer)
        return false;
    for (size_t index = 0; index < table_segment_count(bytes); index++) {
        size_t segment_bytes = table_segment_cut(answer, bytes, index, &segment);

        memcpy(mad.bytes, bytes > MAD_BYTES ? &segment : answer, MAD_BYTES);
        give(tool, &mad, segment_bytes, 0);
    }
    free(answer);
    return true;
}

static void send_request(struct tool *tool, struct mad *mad)
{
    uint64_t tag = (uint64_t)tool->tag << TAG_SHIFT, below_tag = (UINT64_C(1) << TAG_SHIFT) - 1;
    bool wants_reply = mad->header.method != UMAD_METHOD_SEND;

    mad->header.tid = htobe64((be64toh(mad->header.tid) & below_tag) | tag);
    if (wants_reply && mad_is_smp(mad)) {
        if (tool->request_count == MAX_OPEN_REQUESTS)
            give_up_oldest(tool);
        tool->requests[tool->request_count++] = (struct open_request){.mad = *mad};
    }
    if (needs_stand_in(tool, mad) ? stand_in(tool, mad)
                                  : subnet_send(tool->subnet, tool->host, mad))
        return;
    (void)close_request(tool, mad->header.tid);
    if (wants_reply)
        time_out(tool, *mad);
}

static void pass_on(struct tool *tool, const struct umad_datagram *datagram, size_t datagram_bytes)
{
    uint64_t bytes = be64toh(datagram->length);
    struct mad mad = {.dlid = be16toh(datagram->dlid)};

    memcpy(mad.bytes, datagram->mad, MAD_BYTES);
    if (datagram_bytes != sizeof(*datagram) || bytes < sizeof(mad.header) || bytes > MAD_BYTES) {
        mad_turn_round(&mad, UMAD_STATUS_INVALID_ATTR_VALUE);
        give(tool, &mad, MAD_BYTES, EINVAL);
        return;
    }
    memset(mad.bytes + bytes, 0, MAD_BYTES - bytes);
    tool->has_sent = true;
    tool->bus->manager_smps += tool->is_manager && mad_is_smp(&mad);
    tool->bus->passing_bytes = (uint16_t)bytes;
    if (is_reply(&mad))
        (void)subnet_send(tool->subnet, tool->host, &mad);
    else
        send_request(tool, &mad);
    tool->bus->passing_bytes = 0;
}

bool tool_serve(struct tool *tool)
{
    send_backlog(tool);
    for (unsigned turn = 0; turn < DATAGRAMS_PER_TURN; turn++) {
        struct umad_datagram datagram = {0};
        struct sender sender;
        ssize_t length = socket_receive(tool->fd, &datagram, sizeof(datagram), &sender);

        if (length < 0) {
            tool->is_gone |= errno != EAGAIN;
            return turn > 0;
        }
        if (sender.is_owner)
            pass_on(tool, &datagram, (size_t)length);
    }
    return true;
}
