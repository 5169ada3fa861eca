/*
 * xdp: an interface that stays with Linux, shared by our XDP program. This is the main thread's
 * side; dataplane/xdp/ has the parts. DPDK's af_xdp driver would leave the program attached after a
 * SIGKILL, and has no frames of several pieces.
 */
#include "dataplane/device/xdp.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "dataplane/clock.h"
#include "dataplane/xdp/rules.h"
#include "dataplane/xdp/traffic.h"
#include "dataplane/xdp/warnings.h"

#define OPEN_PATIENCE_NS (UINT64_C(3) * NS_PER_S)
#define OPEN_RETRY_US 20000
#define REATTACH_INTERVAL_NS NS_PER_S

/* Counters that only grow, as they were when their losses were last booked. */
struct booked {
    uint64_t no_socket;
    uint64_t too_long;
    uint64_t nic_missed;
    uint64_t nic_damaged;
};

struct xdp_port {
    struct xdp_traffic traffic;
    struct mnl_socket *netlink;
    struct mnl_socket *listener;
    struct booked booked;
    uint64_t overflow;

    bool must_reattach;
    uint64_t next_attempt_ns;
    struct error problem; /* the message is empty while all is well */

    bool is_in_use; /* a change that has it was committed */
    bool is_stale;  /* the program's map may not be that of `rules` and the present identity */
    struct identity identity;
    struct xdp_rules rules;

    /* What prepare made for commit. */
    int staged_fd; /* -1 if the map stays */
    struct xdp_rules staged;

    bool has_warned_of_tags;
    bool has_warned_of_address;
};

static bool query(struct xdp_port *port, struct interface_state *state, struct error *error)
{
    return interface_query(port->netlink, OWN_NAMESPACE, port->traffic.device.params.target,
                           state) ||
           FAIL(error, STATUS_SYSTEM, "%s",
                errno == ENODEV ? "there is no such interface in this network namespace"
                                : strerror(errno));
}

static bool attach(struct xdp_port *port, const struct interface_state *state, bool *may_pass,
                   struct error *error)
{
    struct xdp_traffic *traffic = &port->traffic;

    traffic->attachment.first_queue_chunks = device_ring_frames(traffic->device.promised_frames);
    if (!xdp_attachment_make(&traffic->attachment, traffic->device.params.target, state,
                             traffic->device.poll_fd, may_pass, error))
        return false;
    traffic->device.room_frames = traffic->attachment.first_queue_chunks;
    traffic->segmenter = (struct segmenter){0};
    traffic->waits_to_send = false;
    port->booked.nic_missed = state->rx_missed;
    port->booked.nic_damaged = state->rx_damaged;
    port->is_stale = true;
    return true;
}

static bool xdp_open(struct device *device, struct error *error)
{
    struct xdp_port *port = (struct xdp_port *)device;
    uint64_t deadline_ns = system_time_ns(CLOCK_MONOTONIC) + OPEN_PATIENCE_NS;
    struct interface_state state;
    bool may_pass;

    port->staged_fd = -1;
    port->netlink = netlink_open(error);
    if (!port->netlink || !query(port, &state, error) || !xdp_check_capabilities(error))
        return false;
    port->listener = identity_listen(error);
    if (!port->listener)
        return false;
    device->poll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (device->poll_fd < 0)
        return FAIL(error, STATUS_SYSTEM, "cannot make an epoll set: %s", strerror(errno));
    while (!attach(port, &state, &may_pass, error)) {
        if (!may_pass || system_time_ns(CLOCK_MONOTONIC) > deadline_ns)
            return false;
        usleep(OPEN_RETRY_US);
    }
    return true;
}

static void unstage(struct xdp_port *port)
{
    if (port->staged_fd >= 0)
        close(port->staged_fd);
    port->staged_fd = -1;
}

static void xdp_close(struct device *device)
{
    struct xdp_port *port = (struct xdp_port *)device;

    xdp_attachment_drop(&port->traffic.attachment);
    unstage(port);
    identity_free(&port->identity);
    if (device->poll_fd >= 0)
        close(device->poll_fd);
    netlink_close(port->listener);
    netlink_close(port->netlink);
}

/* Says it once in the log, and in `swctl show xdp` while it lasts. */
static void note_problem(struct xdp_port *port, const struct error *error)
{
    if (strcmp(port->problem.message, error->message) != 0)
        fprintf(stderr, "xdp:%s: %s\n", port->traffic.device.params.target, error->message);
    port->problem = *error;
}

static bool install(struct xdp_port *port, const struct identity *identity, struct error *error)
{
    int trie_fd = xdp_rules_compile(&port->rules, identity, error);

    if (trie_fd < 0)
        return false;

    bool is_installed = xdp_filter_use_rules(&port->traffic.attachment.filter, trie_fd, error);

    close(trie_fd);
    return is_installed;
}

/* After a failure the program keeps the map that it had, and the next call tries again. */
static bool follow_identity(struct xdp_port *port, struct error *error)
{
    struct identity identity;

    if (!identity_may_have_changed(port->listener) && !port->is_stale)
        return true;
    if (!identity_read(&identity, port->traffic.attachment.interface_index, error) ||
        (port->is_in_use && (port->is_stale || !identity_same(&identity, &port->identity)) &&
         !install(port, &identity, error))) {
        identity_free(&identity);
        port->is_stale = true;
        return false;
    }
    identity_free(&port->identity);
    port->identity = identity;
    port->is_stale = false;
    return true;
}

/* A NIC that is reset may start its counters again. */
static uint64_t growth(uint64_t *before, uint64_t now)
{
    uint64_t more = now >= *before ? now - *before : 0;

    *before = now;
    return more;
}

static void book_socket_losses(struct xdp_port *port)
{
    struct xdp_attachment *attachment = &port->traffic.attachment;
    struct rx_losses *losses = &port->traffic.device.watched_losses;
    uint64_t no_socket =
        growth(&port->booked.no_socket, xdp_filter_count(&attachment->filter, COUNT_NO_SOCKET));

    losses->errors += no_socket + growth(&port->booked.too_long,
                                         xdp_filter_count(&attachment->filter, COUNT_TOO_LONG));
    port->must_reattach |= no_socket > 0 && xdp_attachment_may_lack_queues(
                                                attachment, port->traffic.device.params.target);
    for (uint32_t number = 0; number < attachment->queue_count; number++) {
        uint64_t overflow = xdp_queue_new_overflow(&attachment->queues[number]);

        losses->overflow += overflow;
        port->overflow += overflow;
    }
}

static void follow_interface(struct xdp_port *port, const struct interface_state *state)
{
    struct device *device = &port->traffic.device;

    device->watched_losses.overflow += growth(&port->booked.nic_missed, state->rx_missed);
    device->watched_losses.errors += growth(&port->booked.nic_damaged, state->rx_damaged);
    device->mtu_bytes = port->traffic.attachment.chains
                            ? state->mtu_bytes
                            : RTE_MIN(state->mtu_bytes, (uint32_t)XDP_UNCHAINED_MTU_BYTES);
    atomic_store_explicit(&port->traffic.mtu_bytes, device->mtu_bytes, memory_order_relaxed);
    device->link_up = state->has_carrier;
}

static bool reattach(struct xdp_port *port, const struct interface_state *state)
{
    uint64_t now_ns = system_time_ns(CLOCK_MONOTONIC);
    struct error error;
    bool may_pass;

    if (now_ns < port->next_attempt_ns)
        return false;
    if (attach(port, state, &may_pass, &error))
        return true;
    note_problem(port, &error);
    if (!may_pass) {
        xdp_attachment_drop(&port->traffic.attachment);
        port->next_attempt_ns = now_ns + REATTACH_INTERVAL_NS;
    }
    return false;
}

/* The worker may be using the sockets until it has heard that the link is down. */
static void xdp_watch(struct device *device)
{
    struct xdp_port *port = (struct xdp_port *)device;
    struct xdp_attachment *attachment = &port->traffic.attachment;
    struct interface_state state;
    struct error error;
    bool is_there = query(port, &state, &error), was_up = device->link_up;

    device->link_up = false;
    book_socket_losses(port);
    if (attachment->interface_index &&
        (!is_there || port->must_reattach || !xdp_attachment_suits(attachment, &state))) {
        if (was_up)
            return;
        xdp_attachment_drop(attachment);
    }
    port->must_reattach = false;
    if (!is_there) {
        note_problem(port, &error);
    } else if (attachment->is_whole || reattach(port, &state)) {
        follow_interface(port, &state);
        if (follow_identity(port, &error))
            port->problem.message[0] = '\0';
        else
            note_problem(port, &error);
    }
}

static bool xdp_prepare(struct device *device, const struct device_params *wanted,
                        const struct switch_params *params, struct error *error)
{
    struct xdp_port *port = (struct xdp_port *)device;

    unstage(port);
    if (!xdp_rules_check(&wanted->for_linux, error))
        return false;
    xdp_rules_make(&port->staged, &wanted->for_linux, &params->global.mac, &port->rules,
                   &port->traffic.attachment.filter);
    if (port->is_in_use && xdp_rules_same(&port->staged, &port->rules))
        return true;
    /* Rules made without the interface's addresses could lock its users out. */
    if (port->traffic.attachment.is_whole && !follow_identity(port, error))
        return false;
    port->staged_fd = xdp_rules_compile(&port->staged, &port->identity, error);
    return port->staged_fd >= 0;
}

static void warn_of_address(struct xdp_port *port, const struct switch_params *params,
                            uint16_t index, const struct xdp_audience *audience)
{
    const struct ip_address *clash = NULL;
    char text[IP_TEXT_BYTES];

    for (uint32_t each = 0; !clash && each < params->address_count; each++) {
        const struct address_params *address = &params->addresses[each];

        if (address->interface == interface_of_port(index) &&
            xdp_rules_cover(&port->rules, &port->identity, &address->prefix.address))
            clash = &address->prefix.address;
    }
    if (clash && !port->has_warned_of_address)
        xdp_warn(audience,
                 "leaves %s to Linux, so the port cannot answer for that address of its own",
                 ip_format(clash, text));
    port->has_warned_of_address = clash != NULL;
}

static void xdp_commit(struct device *device, const struct switch_params *params, uint16_t index,
                       const struct warning_sink *warnings)
{
    struct xdp_port *port = (struct xdp_port *)device;
    struct xdp_attachment *attachment = &port->traffic.attachment;
    struct xdp_audience audience = {warnings, params->ports[index].name, device->params.target};
    struct error error;

    port->rules = port->staged;
    if (port->staged_fd >= 0 && attachment->is_whole &&
        !xdp_filter_use_rules(&attachment->filter, port->staged_fd, &error)) {
        xdp_warn(&audience, "will have its new rules as soon as it can: %s", error.message);
        port->is_stale = true;
    }
    unstage(port);
    if (!port->is_in_use)
        xdp_warn_of_limits(attachment, device->mtu_bytes, &audience);
    if (!port->has_warned_of_tags)
        port->has_warned_of_tags =
            xdp_warn_of_tags(&attachment->facts, &params->ports[index], &audience);
    warn_of_address(port, params, index, &audience);
    port->is_in_use = true;
}

void xdp_describe(struct device *device, struct xdp_status *status)
{
    struct xdp_port *port = (struct xdp_port *)device;
    struct xdp_attachment *attachment = &port->traffic.attachment;
    uint64_t counts[XDP_COUNTERS];

    *status = (struct xdp_status){
        .interface = device->params.target,
        .problem = port->problem.message[0] ? port->problem.message : NULL,
        .overflow = port->overflow,
        .own_addresses = port->identity.addresses,
        .own_address_count = port->identity.address_count,
        .rule_count = port->rules.count,
    };
    if (attachment->is_whole) {
        status->mode = attachment->filter.native_errno ? "generic" : "native";
        status->zero_copy = attachment->queues[0].zero_copy;
        status->queues = attachment->queue_count;
        status->mtu_bytes = device->mtu_bytes;
    }
    for (uint32_t counter = 0; counter < XDP_COUNTERS; counter++) {
        counts[counter] = xdp_filter_count(&attachment->filter, counter);
        status->to_linux += counter >= COUNT_FIRST_RULE ? counts[counter] : 0;
    }
    status->to_switch = counts[COUNT_TO_SWITCH];
    status->no_socket = counts[COUNT_NO_SOCKET];
    status->too_long = counts[COUNT_TOO_LONG];
    for (unsigned index = 0; index < port->rules.count; index++) {
        const struct xdp_rule *rule = &port->rules.items[index];

        status->rules[index].name = rule->name;
        status->rules[index].packets = counts[rule->counter] - rule->counted_before;
    }
}

const struct device_driver xdp_driver = {
    .struct_bytes = sizeof(struct xdp_port),
    .check = interface_check_name,
    .open = xdp_open,
    .close = xdp_close,
    .watch = xdp_watch,
    .prepare = xdp_prepare,
    .commit = xdp_commit,
    .receive = xdp_receive,
    .transmit = xdp_transmit,
};
