/*
 * A fabric file as plain numbers, with presets and defaults applied. fabric_spec_load writes it,
 * and after that anyone may read it. Each `place` is for messages, such as "pod.ini:12".
 */
#pragma once

#include "control/config/config.h"
#include "control/fabric/flow_list.h"
#include "control/subnet/manager/params.h"
#include "pipeline/nic/nic.h"

#define MAX_HOSTS 1048576
#define MAX_SWITCHES 65536 /* in all planes together, like the links */
#define MAX_LINKS 4194304
#define MAX_SWITCH_NAME_LETTERS 23 /* so that its label fits a switch's params */
#define MAX_JOBS 4096
#define MAX_EVENTS 65536
#define MIN_FABRIC_CABLE_MM 200 /* a nanosecond, within which no node can affect another */
#define ALL_PLANES UINT32_MAX

enum topology_kind {
    TOPOLOGY_LEAF_SPINE,
    TOPOLOGY_FAT_TREE,
    TOPOLOGY_RAIL,
    TOPOLOGY_DRAGONFLY_PLUS,
    TOPOLOGY_GRAPH,
    TOPOLOGY_SITE,
};

/* Links are of three tiers: from hosts, from leaves to spines, and above or between the spines. */
enum tier {
    TIER_HOST,
    TIER_LEAF,
    TIER_CORE,
    TIER_COUNT,
};

struct tier_spec {
    uint64_t speed_bps;
    bool has_given_speed; /* and not the NIC's */
    uint64_t cable_mm;
    uint32_t links; /* between each two switches that are joined; 1 for hosts */
};

/* A [link] section. A speed or a length of 0 is that of its tier. */
struct link_spec {
    const char *place;
    char nodes[2][NAME_BYTES];
    uint64_t speed_bps;
    uint64_t cable_mm;
    uint32_t count;
};

struct inventory;

/* Of one plane. A fat tree has `pods`, and Dragonfly+ groups, each of these leaves and spines. */
struct topology_spec {
    const char *place;
    uint8_t kind; /* enum topology_kind */
    uint32_t planes;
    uint32_t leaves;
    uint32_t spines;
    uint32_t hosts_per_leaf;
    uint32_t pods;
    uint32_t cores; /* of a fat tree, in all */
    uint32_t rails; /* host h is on rail h mod this, and a leaf serves one rail */
    struct tier_spec tiers[TIER_COUNT];
    const char *graph_path;
    struct link_spec *links; /* of a graph that has no file */
    uint32_t link_count;
    struct inventory *inventory; /* of a site; else NULL */
};

struct routing_spec {
    uint8_t balance;  /* enum balance */
    uint8_t weighted; /* by what is left of the way beyond each next hop */
    uint64_t convergence_ps;
};

enum pattern {
    PATTERN_SHIFT,
    PATTERN_PERMUTATION,
    PATTERN_INCAST,
    PATTERN_ALL_TO_ALL,
    PATTERN_ALL_REDUCE,
    PATTERN_ALL_GATHER,
    PATTERN_REDUCE_SCATTER,
    PATTERN_REDUCE,
    PATTERN_BARRIER,
    PATTERN_POISSON,
    PATTERN_TRAINING,
    PATTERN_LIST,
};

enum collective_algorithm {
    ALGORITHM_RING,
    ALGORITHM_TREE,
    ALGORITHM_IN_NETWORK,
};

#define BARRIER_BYTES 1 /* what hosts pass on in a barrier, and so its size */

/* Whether aggregation trees can do it. */
static inline bool pattern_reduces(enum pattern pattern)
{
    return pattern == PATTERN_ALL_REDUCE || pattern == PATTERN_REDUCE_SCATTER ||
           pattern == PATTERN_REDUCE || pattern == PATTERN_BARRIER;
}

/* A collective's size is as nccl-tests gives it. */
struct phase_spec {
    uint64_t compute_ps; /* before it */
    uint8_t pattern;     /* enum pattern: a collective */
    uint64_t size_bytes; /* 0 if the phase only computes */
};

/* A point of a cumulative distribution, which is a straight line between two points. */
struct size_point {
    uint64_t bytes;
    uint32_t share_ppm;
};

struct job_spec {
    char name[NAME_BYTES];
    const char *place;
    uint8_t pattern; /* enum pattern */
    uint32_t *hosts; /* in the order given, no two alike; NULL for all of the fabric's */
    uint32_t host_count;
    uint64_t size_bytes;
    uint64_t start_ps;
    uint32_t repeat; /* one round after another; 0 goes on until every other job has ended */

    uint8_t operation; /* enum operation */
    uint8_t dscp;
    uint8_t service_level;
    uint16_t partition;   /* a P_Key's low 15 bits */
    uint64_t limit_bps;   /* of each flow; 0 for none */
    uint32_t queue_pairs; /* over which each flow is split */

    uint32_t offset;      /* shift */
    uint32_t target;      /* incast */
    uint8_t algorithm;    /* enum collective_algorithm */
    uint64_t chunk_bytes; /* in which a collective passes data on */

    /* In the network. */
    uint8_t datatype;     /* enum datatype */
    uint8_t reduction_op; /* enum reduction_op */
    uint32_t slot_count;

    /* Poisson. Without points, every flow has size_bytes. */
    uint32_t load_ppm; /* of each host's links */
    uint64_t duration_ps;
    struct size_point *points;
    uint32_t point_count;

    /* A training step. */
    struct phase_spec *phases;
    uint32_t phase_count;

    struct flow_list flows; /* of a list, whose `hosts` are those that it names */
};

enum event_action {
    EVENT_DOWN,
    EVENT_UP,
    EVENT_SPEED,
    EVENT_ERRORS,
};

/* Every link between two nodes, or with no second name, every link of one. With none, all. */
struct link_choice {
    char first[NAME_BYTES];
    char second[NAME_BYTES];
    uint32_t plane;     /* or ALL_PLANES */
    uint32_t share_ppm; /* less than all: so many of those between switches, drawn by the seed */
};

struct event_spec {
    char name[NAME_BYTES];
    const char *place;
    uint64_t at_ps;
    struct link_choice links;
    uint8_t action;     /* enum event_action */
    uint64_t speed_bps; /* or 0, and then speed_ppm of the link's first speed */
    uint32_t speed_ppm;
    uint64_t error_rate; /* as pipeline_set_error_rate takes it */
};

struct fabric_spec {
    const char *path;
    uint8_t mode; /* enum mode */
    uint64_t seed;
    uint64_t time_limit_ps;
    uint64_t interval_ps; /* of each job's series of delivered bytes; 0 lets the run choose */

    struct topology_spec topology;
    struct routing_spec routing;
    struct nic_params nic;
    struct link_params link; /* InfiniBand: of every port, before a manager has set anything */
    struct config *switches; /* the switch sections, with what [fabric] implies for them */
    bool shares_hash_seed;   /* [switch] gives one, which every switch must then keep */

    struct subnet_params subnet; /* of each plane, in InfiniBand */
    bool external_manager;       /* so that none of its managers runs */

    const char *error_rates_path; /* or NULL */

    struct job_spec *jobs;
    uint32_t job_count;
    struct event_spec *events; /* in order of time, and then of the file */
    uint32_t event_count;
};

/* Applies the settings to the file, in order. What needs the topology is left unchecked. */
struct fabric_spec *fabric_spec_load(const char *path, const char *const *settings,
                                     size_t setting_count, const struct warning_sink *warnings,
                                     struct error *error);
/* For one host by itself, which needs no [fabric] section, nor with a NULL `path` a file. */
struct fabric_spec *fabric_spec_load_host(const char *path, const char *const *settings,
                                          size_t setting_count, const struct warning_sink *warnings,
                                          struct error *error);
/* From a configuration FOR_FABRIC, which stays the caller's. */
struct fabric_spec *fabric_spec_compile(const struct config *config,
                                        const struct warning_sink *warnings, struct error *error);
/* The same, after applying the settings. Takes the configuration, which may be NULL. */
struct fabric_spec *fabric_spec_compile_with(struct config *config, const char *const *settings,
                                             size_t setting_count,
                                             const struct warning_sink *warnings,
                                             struct error *error);
void fabric_spec_free(struct fabric_spec *spec);

/* What the names of a switch's ports start with. */
static inline const char *fabric_port_prefix(const struct fabric_spec *spec)
{
    return spec->mode == MODE_INFINIBAND ? "ib" : "swp";
}

struct port_shape {
    uint64_t speed_bps;
    uint64_t cable_mm;
};

/*
 * A switch of the fabric with these ports, swp1 or ib1 and on, and with no address, neighbor,
 * route or LID yet. It is slow, so a caller copies the result for switches that are alike.
 */
struct switch_params *fabric_spec_compile_switch(const struct fabric_spec *spec,
                                                 const struct port_shape *ports,
                                                 uint32_t port_count,
                                                 const struct warning_sink *warnings,
                                                 struct error *error);
