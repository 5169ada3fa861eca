/*
 * A host's NIC, for RoCEv2 or InfiniBand, with a port in each plane. Like a pipeline it has no I/O,
 * clock, thread or global state, one thread at a time may call it, never from its callbacks, and
 * times never go back. They must not wrap, which leaves it 200 days.
 *
 * Its frames hold their headers only. The payload is zeros, and nic_complete_frame makes it real.
 */
#pragma once

#include "pipeline/drop/reasons.h"
#include "pipeline/infiniband/snapshot.h"
#include "pipeline/nic/params.h"
#include "pipeline/packet/packet.h"

#define MIN_QUEUE_PAIR 2 /* the two below it are for management */
#define MAX_QUEUE_PAIR 0xfffffe

enum operation {
    OPERATION_WRITE,
    OPERATION_SEND,
    OPERATION_READ,
};

/* One end of a reliable connection, whose data flows one way. Both ends are told alike. */
struct queue_pair_params {
    uint32_t number;       /* the same at both ends */
    uint32_t peer_address; /* IPv4, in the host's byte order; or an index into a lid_book */
    bool is_source;
    uint8_t operation; /* enum operation */
    uint8_t dscp;
    uint16_t source_port;
    uint16_t partition; /* a P_Key's low 15 bits; 0 on Ethernet */
    uint32_t first_psn;
    uint64_t base_rtt_ps;
    uint64_t limit_bps; /* on the wire, over all planes; 0 for none */
    void *owner;        /* given back in callbacks */
};

/* Each end counts what it sees. */
struct queue_pair_counters {
    uint64_t sent_packets; /* of data, with those that were sent again */
    uint64_t resent_packets;
    uint64_t timeouts;
    uint64_t cnps; /* that the source heard */
    uint64_t naks; /* that the sink sent, or reads that it asked for again */
    uint64_t placed_packets;
    uint64_t placed_bytes;
    uint64_t reordered_packets;   /* that came after one with a later PSN, and were of use */
    uint64_t max_reorder_packets; /* how far ahead of the first missing one any was placed */
    uint64_t duplicate_packets;
    uint64_t discarded_packets; /* out of sequence, under go-back-N */
};

/* Frames for a dead link count as sent. */
struct nic_port_counters {
    uint64_t tx_packets;
    uint64_t tx_bytes;
    uint64_t rx_packets;
    uint64_t rx_bytes;
    uint64_t rx_ignored; /* not sound and for this host, or for no queue pair that it has */
    uint64_t pfc_received;
    uint64_t paused_ns; /* for which some priority was */
    uint64_t marks_received;
    uint64_t cnps_sent;
    uint64_t cnps_received;
    uint64_t credit_wait_ns; /* with the wire idle, and something ready that had no credit */
    uint64_t probes_sent;
    uint64_t reports_received;
};

struct nic_driver {
    void *context;

    /* Room for the first `stored_bytes` of a frame, with all of its lengths set; or NULL. */
    struct packet *(*allocate)(void *context, uint32_t stored_bytes, uint32_t frame_bytes);
    void (*release)(void *context, struct packet *packet);

    /* Takes a frame with departure_ps set. Under PLANES_SOFTWARE its link may be down. */
    void (*transmit)(void *context, unsigned plane, struct packet *packet);

    /* A sink has put a packet's payload in its place, for the first time. May be NULL. */
    void (*placed)(void *context, void *owner, const struct packet *packet, uint32_t payload_bytes,
                   uint64_t now_ps);

    /* A sink has all of a message, and of those before it. */
    void (*delivered)(void *context, void *owner, uint32_t tag, uint64_t now_ps);

    /* A source that writes or sends knows that. May be NULL. */
    void (*acknowledged)(void *context, void *owner, uint32_t tag, uint64_t now_ps);

    /* The end that posts has used up its retries, and does nothing more. */
    void (*failed)(void *context, void *owner, uint64_t now_ps);
};

struct nic_port_params {
    struct mac mac;
    struct mac gateway_mac; /* to which all frames go */
    uint64_t speed_bps;
};

#define NO_NIC_ADDRESS UINT32_MAX

/* What path records would tell the hosts of one subnet. The driver writes it, between calls. */
struct lid_book {
    uint16_t *lid_of_address;                     /* 0 for none */
    uint32_t address_of_lid[FIRST_MULTICAST_LID]; /* or NO_NIC_ADDRESS */
};

struct nic;

/* Starts at time 0 with every link up. `params` must outlive it. NULL if memory runs out. */
struct nic *nic_create(const struct nic_params *params, uint32_t address,
                       const struct nic_port_params *ports, unsigned plane_count,
                       const struct nic_driver *driver);
void nic_destroy(struct nic *nic);

/*
 * InfiniBand. Gives a port what a subnet manager has set, as of the last time given. The first call
 * comes before any other, and starts the link with full credit. Data flows while `state` is
 * LINK_ACTIVE, which a link that has been down is not until the next call. Any `error_rate` says
 * only that updates may be lost. The book must outlive the NIC.
 */
void nic_configure_link(struct nic *nic, unsigned plane, const struct link_params *params,
                        const struct lid_book *book);

/* These act as of the last time given. The number must not be open. False if memory runs out. */
bool nic_open(struct nic *nic, const struct queue_pair_params *params);
void nic_close(struct nic *nic, uint32_t number);

/*
 * Adds a message of 1 to MAX_MESSAGE_BYTES, which may start at once: the driver adds the latency. A
 * read is posted at the sink, and anything else at the source. False if memory runs out.
 */
bool nic_post(struct nic *nic, uint32_t number, uint64_t bytes, uint32_t tag);

/* Does what is due by arrival_ps, which is the last bit's, and takes it. in_port is the plane. */
void nic_receive(struct nic *nic, struct packet *packet);

/* As a pipeline's. */
void nic_advance(struct nic *nic, uint64_t now_ps);
bool nic_next_event(const struct nic *nic, uint64_t *when_ps);
void nic_set_link(struct nic *nic, unsigned plane, bool up);
void nic_set_speed(struct nic *nic, unsigned plane, uint64_t speed_bps);

/* About what a NIC takes, and what both ends of a connection add. */
size_t nic_idle_bytes(const struct nic_params *params, unsigned plane_count);
size_t nic_connection_bytes(const struct nic_params *params, unsigned plane_count);

/* Whether memory ran out at some point, after which its results mean nothing. */
bool nic_is_out_of_memory(const struct nic *nic);

/* NULL if the number is not open. */
const struct queue_pair_counters *nic_queue_pair_counters(const struct nic *nic, uint32_t number);
struct nic_port_counters nic_port_counters(const struct nic *nic, unsigned plane);

/* InfiniBand. What the port would tell perfquery. */
struct link_counters nic_link_counters(const struct nic *nic, unsigned plane);

/* Writes all packet_length bytes of a frame that lacks its end: zeros, and RoCE's ICRC. */
void nic_complete_frame(const struct packet *packet, uint8_t *frame);

/* Likewise for InfiniBand, with the ICRC and the VCRC. */
void nic_complete_packet(const struct packet *packet, uint8_t *bytes);
