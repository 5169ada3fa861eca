#include "control/kernel/follower.h"

#include <errno.h>
#include <stdlib.h>

#include <event2/event.h>
#include <libmnl/libmnl.h>
#include <linux/nexthop.h>
#include <linux/rtnetlink.h>

#include "control/protocol/system_time.h"

#define US_PER_S 1000000
#define BATCH_US 5000
#define RETRY_US US_PER_S
#define SOCKET_BYTES (16 << 20)
#define MOST_READS 200000 /* at a time, so that an endless stream cannot hold up requests */
#define FIRST_DUMP_TRIES 4

struct follower {
    struct mnl_socket *notifications;
    struct event *readable;
    struct event *timer;
    void (*on_news)(void *context);
    void *context;
    uint64_t rested_us; /* on_news is not called before this */
    struct mirror mirror;
    struct kernel_news news;
    union {
        struct nlmsghdr header;
        char bytes[1 << 17];
    } buffer;
};

/* Adding an event fails only without memory. The next request then reads, and tries again. */
static void schedule(struct follower *follower)
{
    uint64_t now = monotonic_us();
    uint64_t delay_us = follower->rested_us > now + BATCH_US ? follower->rested_us - now : BATCH_US;
    struct timeval delay = {(time_t)(delay_us / US_PER_S), (suseconds_t)(delay_us % US_PER_S)};

    if (!evtimer_pending(follower->timer, NULL))
        (void)evtimer_add(follower->timer, &delay);
}

static void on_readable(evutil_socket_t fd, short what, void *follower)
{
    (void)fd, (void)what;
    schedule(follower);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct follower *follower = context;
    uint64_t began_us = monotonic_us();

    (void)fd, (void)what;
    follower->on_news(follower->context);

    uint64_t ended_us = monotonic_us(), spent_us = ended_us - began_us;
    uint64_t rested_us = ended_us + (spent_us < RETRY_US ? spent_us : RETRY_US);

    if (rested_us > follower->rested_us)
        follower->rested_us = rested_us;
    (void)evtimer_del(follower->timer);
    if (follower->mirror.needs_dump)
        schedule(follower);
    else
        (void)event_add(follower->readable, NULL);
}

static bool subscribe(struct mnl_socket *socket)
{
    static const int groups[] = {RTNLGRP_LINK,       RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
                                 RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE,  RTNLGRP_NEIGH,
                                 RTNLGRP_NEXTHOP};
    int fd = mnl_socket_get_fd(socket), bytes = SOCKET_BYTES;

    if (mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) != 0)
        return false;
    for (size_t each = 0; each < sizeof(groups) / sizeof(groups[0]); each++) {
        int group = groups[each];

        /* Before Linux 5.3 there are no nexthop objects. */
        if (mnl_socket_setsockopt(socket, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)) != 0 &&
            group != RTNLGRP_NEXTHOP)
            return false;
    }
    /* A smaller buffer only means more dumps. */
    return setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)) == 0 ||
           setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes)) == 0;
}

static bool fail_netlink(struct error *error)
{
    return FAIL(error, STATUS_SYSTEM, "cannot read the kernel's routes over netlink: %s",
                strerror(errno));
}

struct follower *follower_open(struct event_base *events, void (*on_news)(void *context),
                               void *context, struct error *error)
{
    struct follower *follower = calloc(1, sizeof(*follower));

    if (!follower) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    mirror_init(&follower->mirror);
    follower->on_news = on_news;
    follower->context = context;
    follower->notifications = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (follower->notifications && subscribe(follower->notifications)) {
        follower->readable = event_new(events, mnl_socket_get_fd(follower->notifications), EV_READ,
                                       on_readable, follower);
        follower->timer = evtimer_new(events, on_timer, follower);
        if (follower->readable && follower->timer && event_add(follower->readable, NULL) == 0)
            return follower;
    }
    fail_netlink(error);
    follower_close(follower);
    return NULL;
}

void follower_close(struct follower *follower)
{
    if (!follower)
        return;
    if (follower->readable)
        event_free(follower->readable);
    if (follower->timer)
        event_free(follower->timer);
    if (follower->notifications)
        mnl_socket_close(follower->notifications);
    mirror_free(&follower->mirror);
    free(follower);
}

static int receive(struct follower *follower, struct mnl_socket *socket)
{
    ssize_t bytes;

    do
        bytes = mnl_socket_recvfrom(socket, &follower->buffer, sizeof(follower->buffer));
    while (bytes < 0 && errno == EINTR);
    return (int)bytes;
}

/* Here and below, a failure sets errno. */
static bool read_notifications(struct follower *follower)
{
    for (unsigned reads = 0; reads < MOST_READS; reads++) {
        int left = receive(follower, follower->notifications);

        if (left < 0 && errno != ENOBUFS && errno != ENOSPC)
            return errno == EAGAIN;
        if (left < 0)
            mirror_doubt(&follower->mirror);
        for (const struct nlmsghdr *message = &follower->buffer.header; mnl_nlmsg_ok(message, left);
             message = mnl_nlmsg_next(message, &left))
            if (kernel_news_parse(message, &follower->news) &&
                !mirror_take_notification(&follower->mirror, &follower->news))
                return false;
    }
    mirror_doubt(&follower->mirror);
    return true;
}

/* Both kinds of last message start with a negative errno, or 0. */
static bool ends_well(const struct nlmsghdr *message)
{
    int status = 0;

    if (mnl_nlmsg_get_payload_len(message) >= sizeof(status))
        memcpy(&status, mnl_nlmsg_get_payload(message), sizeof(status));
    errno = -status;
    return status == 0 || errno == EOPNOTSUPP; /* such a kernel has none of that kind */
}

static bool read_dump(struct follower *follower, struct mnl_socket *socket)
{
    for (int left; (left = receive(follower, socket)) >= 0;) {
        for (const struct nlmsghdr *message = &follower->buffer.header; mnl_nlmsg_ok(message, left);
             message = mnl_nlmsg_next(message, &left)) {
            if (message->nlmsg_flags & NLM_F_DUMP_INTR)
                mirror_doubt(&follower->mirror);
            if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
                return ends_well(message);
            if (kernel_news_parse(message, &follower->news) &&
                !mirror_take_dumped(&follower->mirror, &follower->news))
                return false;
        }
    }
    return false;
}

/*
 * Links come first. Linux announces a change of link before it has removed the routes, but does
 * both under a lock for which a dump of links waits.
 */
static bool dump_tables(struct follower *follower, struct mnl_socket *socket)
{
    static const struct {
        uint16_t type;
        size_t header_bytes;
    } requests[] = {
        {RTM_GETLINK, sizeof(struct ifinfomsg)}, {RTM_GETADDR, sizeof(struct ifaddrmsg)},
        {RTM_GETNEXTHOP, sizeof(struct nhmsg)},  {RTM_GETROUTE, sizeof(struct rtmsg)},
        {RTM_GETNEIGH, sizeof(struct ndmsg)},
    };

    for (size_t each = 0; each < sizeof(requests) / sizeof(requests[0]); each++) {
        struct nlmsghdr *request = mnl_nlmsg_put_header(&follower->buffer);

        request->nlmsg_type = requests[each].type;
        request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
        mnl_nlmsg_put_extra_header(request, requests[each].header_bytes);
        if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0 ||
            !read_dump(follower, socket))
            return false;
    }
    return true;
}

/* Each has a socket of its own, so that no rest of a failed dump is taken for the next. */
static bool dump(struct follower *follower, struct error *error)
{
    struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);

    mirror_begin_dump(&follower->mirror);

    bool dumped = (socket && dump_tables(follower, socket) && read_notifications(follower)) ||
                  fail_netlink(error);

    if (dumped)
        mirror_end_dump(&follower->mirror);
    if (socket)
        mnl_socket_close(socket);
    return dumped;
}

struct mirror *follower_read(struct follower *follower, struct error *error)
{
    struct mirror *mirror = &follower->mirror;
    /* A new mirror has nothing to make up for what a disturbed dump misses. */
    unsigned tries = mirror->dump ? 1 : FIRST_DUMP_TRIES;
    bool is_read = read_notifications(follower) || fail_netlink(error);

    while (is_read && mirror->needs_dump && tries--)
        is_read = dump(follower, error);
    if (!is_read) {
        mirror_doubt(mirror);
        follower->rested_us = monotonic_us() + RETRY_US;
    }
    schedule(follower);
    return is_read ? mirror : NULL;
}
