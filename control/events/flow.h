/* The fields that say which flow an event's packet belongs to. */
#pragma once

#include "control/events/event.h"

enum flow_part {
    PART_MACS = 1 << 0,
    PART_VLAN = 1 << 1,
    PART_ETHERTYPE = 1 << 2,
    PART_IP = 1 << 3,
    PART_PORTS = 1 << 4,
    PART_CREDIT = 1 << 5,
    PART_LRH = 1 << 6,
    PART_BTH = 1 << 7,
};

/* All of its bytes are set, so it can be hashed and compared. */
struct event_flow {
    uint32_t destination_qp;
    uint16_t vlan;
    uint16_t ethertype;
    uint16_t source; /* port or LID */
    uint16_t destination;
    uint16_t pkey;
    struct mac source_mac;
    struct mac destination_mac;
    struct ip_address source_ip;
    struct ip_address destination_ip;
    uint8_t protocol;
    uint8_t service_level;
    uint8_t lane;
    uint8_t parts; /* enum flow_part: as much as the packet has */
};

struct event_headers {
    struct event_flow flow;
    uint32_t psn;
    uint8_t opcode;
};

void event_read_headers(const struct wjh_event *event, struct event_headers *headers);
