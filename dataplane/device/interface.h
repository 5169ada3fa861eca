/* Asks Linux about a network interface, over netlink. For the main thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "dataplane/device/device.h"

#define OWN_NAMESPACE (-1)

struct mnl_socket;
struct nlmsghdr;

struct interface_state {
    int index;
    bool is_ethernet;
    bool is_up;
    bool has_carrier; /* and is up */
    uint32_t mtu_bytes;
    uint32_t queue_frames;
    uint64_t tx_dropped;
    uint64_t rx_missed;  /* the NIC had no room */
    uint64_t rx_damaged; /* on the wire */
    uint32_t most_rx_queues;
};

/* A device_driver's check, for a target that is an interface's name. */
bool interface_check_name(const struct device_params *params, uint64_t *held_mbufs,
                          struct error *error);

struct mnl_socket *netlink_open(struct error *error);
void netlink_close(struct mnl_socket *netlink); /* takes NULL */

/*
 * Gives each link, address or the like to `take`, which answers as libmnl's callbacks do. A failure
 * sets errno, and may leave answers on the socket.
 */
bool netlink_dump(struct mnl_socket *netlink, uint16_t type, size_t header_bytes,
                  int (*take)(const struct nlmsghdr *message, void *context), void *context);

/* Copies the start of an attribute, if the message has it and it is that long. */
bool netlink_copy_attribute(const struct nlmsghdr *message, size_t header_bytes, uint16_t type,
                            void *value, size_t bytes);

/* `namespace_fd` is an open network namespace, or OWN_NAMESPACE. Sets errno when it fails. */
bool interface_query(struct mnl_socket *netlink, int namespace_fd, const char *name,
                     struct interface_state *state);

/* Sets errno when it fails. */
bool interface_bring_up(struct mnl_socket *netlink, const char *name, uint32_t queue_frames);

/* These set errno when they fail. `mac` may be NULL, to keep it. */
bool interface_set_link(struct mnl_socket *netlink, int index, const struct mac *mac,
                        uint32_t mtu_bytes);
bool interface_add_address(struct mnl_socket *netlink, int index, const struct ip_prefix *address);
bool interface_remove_address(struct mnl_socket *netlink, int index,
                              const struct ip_prefix *address);
