#include "dataplane/device/interface.h"

#include <errno.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stddef.h>
#include <sys/stat.h>

#include <libmnl/libmnl.h>
#include <linux/if.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>

union message {
    struct nlmsghdr header;
    char bytes[16384];
};

bool interface_check_name(const struct device_params *params, uint64_t *held_mbufs,
                          struct error *error)
{
    size_t length = strlen(params->target);

    (void)held_mbufs;
    if (length == 0 || length >= IFNAMSIZ || strpbrk(params->target, "%/: \t"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "an interface's name has 1 to %d bytes, and no space, '%%', '/' or ':'",
                    IFNAMSIZ - 1);
    return true;
}

struct mnl_socket *netlink_open(struct error *error)
{
    struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (!netlink)
        error_format(error, STATUS_SYSTEM, "cannot open a netlink socket: %s", strerror(errno));
    return netlink;
}

void netlink_close(struct mnl_socket *netlink)
{
    if (netlink)
        mnl_socket_close(netlink);
}

static void *begin_request(union message *message, uint16_t type, size_t header_bytes)
{
    mnl_nlmsg_put_header(message);
    message->header.nlmsg_type = type;
    message->header.nlmsg_flags = NLM_F_REQUEST;
    return mnl_nlmsg_put_extra_header(&message->header, header_bytes);
}

/* Replaces the request by its one answer, which the kernel has queued before sending returns. */
static bool exchange(struct mnl_socket *netlink, union message *message)
{
    if (mnl_socket_sendto(netlink, message, message->header.nlmsg_len) < 0)
        return false;

    ssize_t bytes = mnl_socket_recvfrom(netlink, message, sizeof(*message));

    return bytes > 0 && mnl_cb_run(message, (size_t)bytes, 0, 0, NULL, NULL) != MNL_CB_ERROR;
}

static const struct nlattr *find_attribute(const struct nlmsghdr *message, size_t header_bytes,
                                           uint16_t type, size_t least_bytes)
{
    const struct nlattr *attribute = mnl_nlmsg_get_payload_offset(message, header_bytes);
    const char *end = mnl_nlmsg_get_payload_tail(message);

    for (; mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
         attribute = mnl_attr_next(attribute))
        if (mnl_attr_get_type(attribute) == type &&
            mnl_attr_get_payload_len(attribute) >= least_bytes)
            return attribute;
    return NULL;
}

bool netlink_copy_attribute(const struct nlmsghdr *message, size_t header_bytes, uint16_t type,
                            void *value, size_t bytes)
{
    const struct nlattr *found = find_attribute(message, header_bytes, type, bytes);

    if (found)
        memcpy(value, mnl_attr_get_payload(found), bytes);
    return found != NULL;
}

/* The kernel queues each part as the one before is read. */
bool netlink_dump(struct mnl_socket *netlink, uint16_t type, size_t header_bytes,
                  int (*take)(const struct nlmsghdr *message, void *context), void *context)
{
    union message message;
    int outcome = MNL_CB_OK;

    begin_request(&message, type, header_bytes);
    message.header.nlmsg_flags |= NLM_F_DUMP;
    if (mnl_socket_sendto(netlink, &message, message.header.nlmsg_len) < 0)
        return false;
    while (outcome == MNL_CB_OK) {
        ssize_t bytes = mnl_socket_recvfrom(netlink, &message, sizeof(message));

        outcome =
            bytes < 0 ? MNL_CB_ERROR : mnl_cb_run(&message, (size_t)bytes, 0, 0, take, context);
    }
    return outcome == MNL_CB_STOP;
}

static bool is_own_namespace(int namespace_fd)
{
    struct stat own, other;

    return namespace_fd == OWN_NAMESPACE ||
           (stat("/proc/self/ns/net", &own) == 0 && fstat(namespace_fd, &other) == 0 &&
            own.st_dev == other.st_dev && own.st_ino == other.st_ino);
}

/* Linux gives a namespace a number in ours when an interface is moved to it from here. */
static bool find_namespace_id(struct mnl_socket *netlink, int namespace_fd, uint32_t *id)
{
    union message message;

    begin_request(&message, RTM_GETNSID, sizeof(struct rtgenmsg));
    mnl_attr_put_u32(&message.header, NETNSA_FD, (uint32_t)namespace_fd);
    if (!exchange(netlink, &message))
        return false;

    const struct nlattr *found =
        find_attribute(&message.header, sizeof(struct rtgenmsg), NETNSA_NSID, sizeof(*id));

    *id = found ? mnl_attr_get_u32(found) : (uint32_t)NETNSA_NSID_NOT_ASSIGNED;
    errno = ENOENT;
    return *id != (uint32_t)NETNSA_NSID_NOT_ASSIGNED;
}

static struct interface_state read_state(const union message *message)
{
    const struct ifinfomsg *info = mnl_nlmsg_get_payload(&message->header);
    struct rtnl_link_stats64 statistics = {0};
    struct interface_state state = {
        .index = info->ifi_index,
        .is_ethernet = info->ifi_type == ARPHRD_ETHER,
        .is_up = info->ifi_flags & IFF_UP,
        .has_carrier = info->ifi_flags & IFF_LOWER_UP,
    };

    netlink_copy_attribute(&message->header, sizeof(*info), IFLA_MTU, &state.mtu_bytes,
                           sizeof(state.mtu_bytes));
    netlink_copy_attribute(&message->header, sizeof(*info), IFLA_TXQLEN, &state.queue_frames,
                           sizeof(state.queue_frames));
    netlink_copy_attribute(&message->header, sizeof(*info), IFLA_NUM_RX_QUEUES,
                           &state.most_rx_queues, sizeof(state.most_rx_queues));
    /* The structure has grown over the years, but only at its end. */
    netlink_copy_attribute(&message->header, sizeof(*info), IFLA_STATS64, &statistics,
                           offsetof(struct rtnl_link_stats64, tx_aborted_errors));
    state.tx_dropped = statistics.tx_dropped;
    state.rx_missed = statistics.rx_missed_errors;
    state.rx_damaged = statistics.rx_crc_errors + statistics.rx_length_errors;
    return state;
}

bool interface_query(struct mnl_socket *netlink, int namespace_fd, const char *name,
                     struct interface_state *state)
{
    union message message;
    uint32_t namespace_id;

    begin_request(&message, RTM_GETLINK, sizeof(struct ifinfomsg));
    mnl_attr_put_strz(&message.header, IFLA_IFNAME, name);
    if (!is_own_namespace(namespace_fd)) {
        if (!find_namespace_id(netlink, namespace_fd, &namespace_id))
            return false;
        mnl_attr_put_u32(&message.header, IFLA_TARGET_NETNSID, namespace_id);
    }
    if (!exchange(netlink, &message))
        return false;
    *state = read_state(&message);
    return true;
}

bool interface_bring_up(struct mnl_socket *netlink, const char *name, uint32_t queue_frames)
{
    union message message;
    struct ifinfomsg *info = begin_request(&message, RTM_SETLINK, sizeof(*info));

    message.header.nlmsg_flags |= NLM_F_ACK;
    info->ifi_flags = info->ifi_change = IFF_UP;
    mnl_attr_put_strz(&message.header, IFLA_IFNAME, name);
    mnl_attr_put_u32(&message.header, IFLA_TXQLEN, queue_frames);
    return exchange(netlink, &message);
}

bool interface_set_link(struct mnl_socket *netlink, int index, const struct mac *mac,
                        uint32_t mtu_bytes)
{
    union message message;
    struct ifinfomsg *info = begin_request(&message, RTM_SETLINK, sizeof(*info));

    message.header.nlmsg_flags |= NLM_F_ACK;
    info->ifi_index = index;
    if (mac)
        mnl_attr_put(&message.header, IFLA_ADDRESS, MAC_BYTES, mac->bytes);
    mnl_attr_put_u32(&message.header, IFLA_MTU, mtu_bytes);
    return exchange(netlink, &message);
}

static bool change_address(struct mnl_socket *netlink, uint16_t type, uint16_t flags, int index,
                           const struct ip_prefix *prefix)
{
    const struct ip_address *address = &prefix->address;
    union message message;
    struct ifaddrmsg *info = begin_request(&message, type, sizeof(*info));

    message.header.nlmsg_flags |= NLM_F_ACK | flags;
    *info = (struct ifaddrmsg){.ifa_family = address->family == IP_V4 ? AF_INET : AF_INET6,
                               .ifa_prefixlen = prefix->length,
                               .ifa_flags = address->family == IP_V4 ? 0 : IFA_F_NODAD,
                               .ifa_index = (uint32_t)index};
    mnl_attr_put(&message.header, IFA_LOCAL, ip_family_bytes(address->family), address->bytes);
    mnl_attr_put(&message.header, IFA_ADDRESS, ip_family_bytes(address->family), address->bytes);
    return exchange(netlink, &message);
}

bool interface_add_address(struct mnl_socket *netlink, int index, const struct ip_prefix *address)
{
    return change_address(netlink, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, index, address);
}

bool interface_remove_address(struct mnl_socket *netlink, int index,
                              const struct ip_prefix *address)
{
    return change_address(netlink, RTM_DELADDR, 0, index, address);
}
