/* The drafts and keys of the sections that only a fabric's file has. */
#pragma once

#include "control/config/schema.h"
#include "control/config/values_fabric.h"
#include "control/config/values_seeds.h"

#define MAX_FABRIC_SWITCHES 65536 /* of one kind, in one pod */
#define MAX_VARIANTS 1024
#define MAX_RESULTS 1024
#define MAX_QUEUE_PAIRS_PER_FLOW 256
#define SOFTWARE_PLANE_TIMEOUT "1.073741824s" /* 4.096 us x 2^18 */

struct fabric_draft {
    struct topology_spec topology; /* with 0 for what is left to a default */
    struct routing_spec routing;
    char graph_path[PATH_BYTES];
    char tables_path[PATH_BYTES];
    char error_rates_path[PATH_BYTES];
    uint64_t speed_bps;
    uint64_t cable_mm;
    uint64_t seed;
    uint64_t time_limit_ps;
    uint64_t interval_ps;
    uint8_t mode;
    uint8_t congestion;
    uint8_t notifications;
    uint8_t external_manager;
};

enum nic_id {
    NIC_CONNECTX7,
    NIC_BLUEFIELD3,
    NIC_CONNECTX8,
    NIC_CONNECTX9,
    NIC_COUNT,
};

struct nic_preset {
    uint64_t speed_bps; /* over all of its planes */
    uint32_t planes;
    const char *stand_ins; /* which figures are not this NIC's own, for the reference; or NULL */
};

extern const struct choice nic_choices[NIC_COUNT + 1];
extern const struct nic_preset nic_presets[NIC_COUNT];

struct host_draft {
    struct nic_params nic;
    uint8_t preset; /* enum nic_id */
};

/* The lists stay text, for the functions of values_fabric.h. */
struct job_draft {
    struct job_spec job;
    char sizes_path[PATH_BYTES];
    char partition[NAME_BYTES];
    uint8_t enabled;
};

struct signal_names {
    uint32_t count;
    char items[MAX_FLOW_SIGNALS][NAME_BYTES];
};

struct flow_draft {
    struct flow_spec flow;
    struct signal_names signals;
    char after[NAME_BYTES];
};

struct event_draft {
    uint64_t at_ps;
    struct node_pair link;
    char node[NAME_BYTES];
    uint32_t plane;
    uint32_t share_ppm;
    uint8_t action;
    struct link_speed speed;
    uint64_t error_rate;
    uint8_t enabled;
};

_Static_assert(sizeof(struct fabric_draft) + sizeof(struct host_draft) + sizeof(struct job_draft) +
                       sizeof(struct flow_draft) + sizeof(struct link_spec) +
                       sizeof(struct event_draft) + sizeof(struct seed_list) <=
                   sizeof(union any_draft),
               "a value of any section can be tried out");

#define FABRIC_KEY_COUNT 31
#define HOST_KEY_COUNT 15
#define DCQCN_KEY_COUNT 10
#define HPCC_KEY_COUNT 4
#define RTT_ECN_KEY_COUNT 4
#define FECN_BECN_KEY_COUNT 6
#define JOB_KEY_COUNT 24
#define FLOW_KEY_COUNT 8
#define LINK_KEY_COUNT 3
#define EVENT_KEY_COUNT 9
#define SWEEP_KEY_COUNT 3
#define VARIANT_KEY_COUNT 1
#define RESULT_KEY_COUNT 5

extern const struct key fabric_keys[], host_keys[], dcqcn_keys[], hpcc_keys[], rtt_ecn_keys[],
    fecn_becn_keys[], job_keys[], flow_keys[], link_keys[], event_keys[], sweep_keys[],
    variant_keys[], result_keys[];
extern const struct name_syntax named_by_flow, named_by_link;
