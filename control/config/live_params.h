/* What only a live switch needs. The configuration compiler writes it, and the dataplane reads it.
 */
#pragma once

#include <stdint.h>

#include "pipeline/base/address.h"
#include "pipeline/base/time.h"

#define MAX_LIVE_PORTS 32
#define MAX_WORKERS 32
#define ANY_CPU UINT16_MAX
#define MAX_RX_QUEUES 16
#define POLL_GAP_AUTO 0
#define MAX_POLL_GAP_PS PS_PER_S
#define DEVICE_TARGET_BYTES 1024
#define INTERFACE_NAME_BYTES 16 /* Linux's limit, with the NUL */

enum device_kind {
    DEVICE_NONE,
    DEVICE_PCI,       /* a PCI address, as 0000:3b:00.0 */
    DEVICE_XDP,       /* a Linux interface */
    DEVICE_PACKET,    /* a Linux interface */
    DEVICE_TAP,       /* the interface to create */
    DEVICE_MEMIF,     /* a socket's absolute path */
    DEVICE_VHOST,     /* a socket's absolute path */
    DEVICE_PCAP_LOOP, /* a capture's absolute path */
    DEVICE_NULL,      /* no target */
    DEVICE_FLOWS,     /* as flow_source_parse reads it */
};

/* Whether anything is at its far end, to obey a pause or to give credit. */
static inline bool device_kind_has_peer(enum device_kind kind)
{
    return kind != DEVICE_NULL && kind != DEVICE_PCAP_LOOP && kind != DEVICE_FLOWS;
}

#define MAX_LINUX_ITEMS 32

struct linux_prefixes {
    uint16_t count;
    struct ip_prefix items[MAX_LINUX_ITEMS];
};

struct linux_ports {
    uint16_t count;
    struct transport_range {
        uint16_t first;
        uint16_t last;
    } items[MAX_LINUX_ITEMS];
};

/* What an xdp: device leaves to Linux. It may change while the device stays open. */
struct linux_traffic {
    struct linux_prefixes addresses;
    struct linux_ports tcp_ports;
    struct linux_ports udp_ports;
    uint16_t own_addresses; /* a flag */
};

struct device_params {
    char target[DEVICE_TARGET_BYTES];
    char host_interface[INTERFACE_NAME_BYTES]; /* the port's; empty for none */
    uint8_t kind;                              /* enum device_kind */
    uint8_t is_client; /* memif and vhost: connect to the socket instead of making it */
    uint8_t rx_queues; /* pci: how many the NIC spreads flows over; 0 means 1 */
    uint8_t rx_pacing; /* take frames from the device no faster than the port's speed */
    uint16_t cpu;      /* of the worker that polls it, or ANY_CPU */
    struct linux_traffic for_linux;
};

enum hugepages {
    HUGEPAGES_AUTO,
    HUGEPAGES_ON,
    HUGEPAGES_OFF,
};

enum idle {
    IDLE_AUTO,
    IDLE_SLEEP,
    IDLE_POLL,
};

/* For the routes that the control process takes from Linux. */
struct kernel_route_params {
    uint8_t balance;  /* enum balance */
    uint8_t eligible; /* enum eligible */
};

#define HTTP_HOSTS_BYTES 1024

struct http_params {
    struct ip_address address;
    uint16_t port;                /* 0 for off */
    char hosts[HTTP_HOSTS_BYTES]; /* names, parted by commas or spaces */
};

struct sflow_params {
    struct ip_address collector;
    struct ip_address agent; /* family 0 for the address that datagrams leave from */
    uint16_t port;           /* 0 for off */
    uint8_t sends_drops;
    uint32_t sample_rate;        /* one packet in so many; 0 for none */
    uint32_t counter_interval_s; /* 0 for none */
};

struct live_params {
    struct device_params devices[MAX_LIVE_PORTS]; /* as switch_params.ports */
    struct kernel_route_params kernel_routes;
    struct http_params http;
    struct sflow_params sflow;
    uint64_t poll_gap_ps; /* or POLL_GAP_AUTO */
    uint64_t guid;        /* 0 to make one up */
    uint16_t cpus[MAX_WORKERS];
    uint16_t cpu_count; /* 0 for the last CPU that the process may use */
    uint8_t hugepages;  /* enum hugepages */
    uint8_t idle;       /* enum idle */
    uint8_t managed;    /* by a subnet manager */
};
