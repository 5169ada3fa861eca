/* Carries MADs between the dataplane, the switch's agent and its manager. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/daemon/management_state.h"
#include "control/protocol/call.h"
#include "control/protocol/daemon.h"
#include "control/protocol/files.h"
#include "control/protocol/system_time.h"
#include "control/subnet/mad_packet.h"

#define WINDOW 4 /* a switch's VL15 buffer is small, and has no flow control */
#define RETRY_PS (200 * PS_PER_MS)
#define LONGEST_SLEEP_PS (3600 * PS_PER_S)

/* Each gets at most two answers, so that the outbox has room for them and for the manager's own. */
#define RECORDS_AT_ONCE (OUTBOX_RECORDS / 4)

_Static_assert(MAD_PACKET_BYTES == MANAGEMENT_PACKET_BYTES, "a record holds one MAD");

static void carry(struct management *management, unsigned in_port, struct mad *mad)
{
    int next = node_handle(&management->node, in_port, mad);

    if (next == MAD_FOR_CLIENT && management->manager)
        (void)manager_receive(management->manager, mad);
    if (next == MAD_FOR_CLIENT || next == MAD_DISCARDED ||
        management->outbox_count == OUTBOX_RECORDS)
        return;

    struct management_record *record = &management->outbox[management->outbox_count++];

    record->port = (uint16_t)(next - 1);
    record->has_packet = true;
    mad_to_packet(mad, record->packet);
}

static void on_send(void *management, const struct mad *sent)
{
    struct mad mad = *sent;

    carry(management, 0, &mad);
}

static void on_tell(void *context, enum manager_state state, const struct sweep_record *sweep)
{
    (void)context;
    if (!sweep)
        daemon_log("the subnet manager is %s", manager_state_name(state));
    else if (sweep->writes)
        daemon_log("swept the subnet (%s): %u switches and %u adapters, by %s%s%s; %" PRIu64
                   " writes, %" PRIu64 " failures",
                   sweep->cause, sweep->switches, sweep->adapters,
                   routing_engine_name(sweep->engine), sweep->fallback ? ", as " : "",
                   sweep->fallback ? sweep->fallback : "", sweep->writes, sweep->failures);
}

struct manager_link management_link(struct management *management)
{
    return (struct manager_link){management, WINDOW, on_send, on_tell};
}

static void set_link(struct management *management, unsigned number, bool is_trained)
{
    node_set_link(&management->node, number, is_trained, management->node.ports[number].speed_bps);
}

static void take_record(struct management *management, const struct management_record *record)
{
    struct mad mad;

    if (record->port >= management->node.port_count)
        return;
    if (record->has_packet) {
        if (mad_from_packet(&mad, record->packet))
            carry(management, record->port + 1U, &mad);
        return;
    }
    if (management->restarts[record->port] != record->restarts)
        set_link(management, record->port + 1U, false);
    management->restarts[record->port] = record->restarts;
    set_link(management, record->port + 1U, record->is_trained);
}

void management_disconnect(struct management *management)
{
    if (!management->reader)
        return;

    int fd = event_get_fd(management->reader);

    event_free(management->reader);
    close(fd);
    management->reader = NULL;
    for (unsigned port = 1; port <= management->node.port_count; port++)
        set_link(management, port, false);
}

static void read_records(struct management *management)
{
    struct management_record record;

    for (unsigned count = 0; management->reader && count < RECORDS_AT_ONCE; count++) {
        ssize_t bytes = recv(event_get_fd(management->reader), &record, sizeof(record), 0);

        if (bytes < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (bytes == sizeof(record))
            take_record(management, &record);
        else
            management_disconnect(management);
    }
}

static void on_event(evutil_socket_t fd, short what, void *context);

/* The socket has a name only for as long as it takes the dataplane to connect. */
static int accept_dataplane(const struct switch_paths *paths, struct error *error)
{
    int listener = record_socket_listen(paths->management, error), fd = -1;
    struct call call = {.to = &paths->dataplane, .patience = DATAPLANE_STATUS_PATIENCE};

    if (listener < 0)
        return -1;
    call.request = json_pack("{s:s}", "request", "manage");
    if (call_make(&call, NULL, error)) {
        fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            error_format(error, STATUS_SYSTEM, "%s: %s", paths->management, strerror(errno));
    }
    close(listener);
    (void)unlink(paths->management); /* or else the next try does */
    return fd;
}

static bool connect_dataplane(struct management *management, struct error *error)
{
    int fd = accept_dataplane(management->running->paths, error);

    if (fd < 0)
        return false;
    management->reader =
        event_new(management->running->events, fd, EV_READ | EV_PERSIST, on_event, management);
    if (!management->reader)
        close(fd);
    else if (event_add(management->reader, NULL) != 0)
        management_disconnect(management);
    return management->reader || FAIL_NO_MEMORY(error);
}

/* Its clock is put back each day, long before picoseconds could wrap. */
static uint64_t manager_time_ps(struct management *management)
{
    const uint64_t day_ns = PS_PER_DAY / PS_PER_NS;

    for (; monotonic_ns() - management->epoch_ns > day_ns; management->epoch_ns += day_ns)
        if (management->manager)
            manager_put_clock_back(management->manager, PS_PER_DAY);
    return (monotonic_ns() - management->epoch_ns) * PS_PER_NS;
}

/* A Set is in effect before its answer leaves, or a host could send into a port that is not ready.
 */
static bool apply_and_send(struct management *management, struct error *error)
{
    bool is_applied =
        !management->node.has_changed || running_send_again(management->running, error);

    management->node.has_changed = !is_applied;
    for (unsigned at = 0; is_applied && management->reader && at < management->outbox_count; at++)
        (void)send(event_get_fd(management->reader), &management->outbox[at],
                   sizeof(*management->outbox), MSG_NOSIGNAL);
    management->outbox_count = 0;
    return is_applied;
}

static bool serve(struct management *management, struct error *error)
{
    struct running *running = management->running;
    bool is_configured = running_is_in_step(running);
    struct mad trap;

    if (management->needs_review && is_configured) {
        if (!management_review(management, error))
            return false;
        management->needs_review = false;
    }
    read_records(management);
    if (!management->has_node || !is_configured)
        return true;
    if (!management->reader && !connect_dataplane(management, error))
        return false;
    read_records(management);
    while (node_take_trap(&management->node, &trap))
        carry(management, 0, &trap);
    return (!management->manager ||
            manager_advance(management->manager, manager_time_ps(management), error)) &&
           apply_and_send(management, error);
}

static void schedule(struct management *management, bool is_well)
{
    uint64_t now_ps = manager_time_ps(management), wait_ps = LONGEST_SLEEP_PS, when_ps;

    if (!management->has_node && !management->needs_review)
        return;
    if (!is_well || management->needs_review || !management->reader ||
        !running_is_in_step(management->running))
        wait_ps = RETRY_PS;
    else if (management->manager && manager_next_event(management->manager, &when_ps) &&
             when_ps < now_ps + wait_ps)
        wait_ps = when_ps > now_ps ? when_ps - now_ps + PS_PER_US : 0;

    struct timeval wait = {(time_t)(wait_ps / PS_PER_S), (long)(wait_ps % PS_PER_S / PS_PER_US)};

    if (event_add(management->timer, &wait) != 0)
        daemon_log("cannot keep the subnet manager's time");
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct management *management = context;
    struct error error = {0};
    bool is_well = serve(management, &error);

    (void)fd, (void)what;
    if (!is_well && strcmp(error.message, management->last_failure.message) != 0)
        daemon_log("subnet management: %s", error.message);
    management->last_failure = error;
    schedule(management, is_well);
}

struct management *management_open(struct running *running, struct error *error)
{
    struct management *management = calloc(1, sizeof(*management));

    if (management) {
        management->running = running;
        management->epoch_ns = monotonic_ns();
        management->timer = evtimer_new(running->events, on_event, management);
    }
    if (management && management->timer)
        return management;
    free(management);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void management_close(struct management *management)
{
    if (!management)
        return;
    management_close_node(management);
    event_free(management->timer);
    free(management);
}

void management_note_change(struct management *management)
{
    management->needs_review = true;
    event_active(management->timer, EV_TIMEOUT, 0);
}
