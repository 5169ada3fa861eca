/*
 * A switch with a host that obeys its credits on each port, and cables that may lose packets.
 * Whatever a test is about, the network ends it if the switch sends past its credit, miscounts what
 * it has sent, or changes, repeats or reorders a packet.
 */
#pragma once

#include "test/pipeline/infiniband/host.h"
#include "test/pipeline/infiniband/links.h"

#define MAX_HOSTS 8
#define CABLE_PACKETS 4096

/* A packet on its way from the switch to a host. */
struct in_flight {
    uint64_t arrival_ps;
    struct update update; /* of data, only the lane */
    uint32_t blocks;      /* 0 for an update */
};

struct host {
    /* The test's to set, at any time. */
    uint32_t packets_left[MAX_DATA_LANES];
    uint32_t drain_ps_per_block[MAX_DATA_LANES];
    uint16_t stuck_lanes;   /* a bit for each that does not drain */
    uint32_t data_loss_ppm; /* each way */
    uint32_t update_loss_ppm;
    uint32_t round_trip_ps;

    /* The test's to read. */
    struct host_lane lanes[MAX_DATA_LANES];
    uint64_t packets_from[MAX_HOSTS]; /* that the switch has sent this way */
    uint64_t last_init_ps;            /* sent or heard */
    unsigned lane_count;
    uint16_t port;
    bool unplugged;

    struct packet_spec next[MAX_DATA_LANES]; /* with a length of 0 until it is chosen */
    uint64_t drain_ps[MAX_DATA_LANES];
    uint64_t tell_ps[MAX_DATA_LANES];
    uint64_t wire_blocks[MAX_DATA_LANES]; /* that the switch has sent, lost or not */
    uint32_t last_serial[MAX_HOSTS][SERVICE_LEVEL_COUNT][MAX_DATA_LANES];
    uint64_t wire_free_ps;
    uint64_t repeat_ps;
    uint64_t due_ps;
    unsigned last_lane;
    struct in_flight cable[CABLE_PACKETS];
    unsigned cable_first;
    unsigned cable_count;
};

/* Something that the switch was given. A packet's serial is its place among them, from 1. */
struct input {
    uint64_t time_ps;
    struct packet_spec data; /* with a length of 0 for an update */
    struct update update;
    uint16_t host;
    uint8_t outcomes; /* copies sent or dropped */
};

struct network {
    struct rig *rig;
    struct random random;
    struct host hosts[MAX_HOSTS];
    unsigned host_count;

    /* Fills in a packet that has only `from` and `lane`. */
    void (*choose)(struct network *network, struct packet_spec *spec);
    const void *context;

    struct input *inputs;
    uint32_t input_count;
    uint32_t lost_packets; /* of data, on the cables */
    uint32_t lost_updates;
};

/* Takes a rig whose ports all need credit and are named for the first hosts, in any order. */
struct network *network_start(struct rig *rig, bool sound_links, uint64_t seed);
void network_finish(struct network *network);

void network_run(struct network *network, uint64_t duration_ps);

/* Until the hosts have sent all their packets, and neither they nor the switch hold any. */
void network_drain(struct network *network);

/* The ports may come in another order. Hosts follow a change in speed or in the number of lanes. */
void network_commit(struct network *network, struct switch_params *params);
void network_plug(struct network *network, unsigned host, bool plugged);
void network_restart_host(struct network *network, unsigned host);

/* Mends every cable, and requires that each end of each lane then has the other's whole buffer. */
void network_require_all_credit(struct network *network);

struct frame input_frame(const struct input *input);
