/* The keys of [fabric]. */
#include "control/config/schema_fabric.h"

#include "control/config/schema_rows.h"

/* clang-format off */

#define FABRIC(member) FIELD(fabric_draft, member)
#define SHAPE(member) FABRIC(topology.member)

#define SPEED_KEY(name, tier, what)                                                               \
    {name, &type_link_rate, SHAPE(tiers[tier].speed_bps), .min = MIN_SPEED_BPS, .max = MAX_SPEED_BPS,  \
     .fallback_note = "`speed`", .help = "The speed of the links " what "."}
#define CABLE_KEY(name, tier, what)                                                               \
    {name, &type_length, SHAPE(tiers[tier].cable_mm), .min = MIN_FABRIC_CABLE_MM,                 \
     .max = MAX_CABLE_MM, .fallback_note = "`cable`", .help = "The length of the links " what "."}

#define CONGESTION_CHOICES                                                                        \
    CHOICES({"rtt-ecn", CONGESTION_RTT_ECN}, {"dcqcn", CONGESTION_DCQCN},                         \
            {"hpcc", CONGESTION_HPCC}, {"fecn-becn", CONGESTION_FECN_BECN},                       \
            {"none", CONGESTION_NONE})

const struct key fabric_keys[] = {
    {"topology", &type_choice, SHAPE(kind),
     CHOICES({"leaf-spine", TOPOLOGY_LEAF_SPINE}, {"fat-tree", TOPOLOGY_FAT_TREE},
             {"rail", TOPOLOGY_RAIL}, {"dragonfly-plus", TOPOLOGY_DRAGONFLY_PLUS},
             {"graph", TOPOLOGY_GRAPH}, {"ibnetdiscover", TOPOLOGY_SITE}),
     .fallback = "leaf-spine",
     .help = "How the switches of each plane are joined."},
    {"leaves", &type_integer, SHAPE(leaves), .min = 1, .max = MAX_FABRIC_SWITCHES, .fallback = "4",
     .help = "The switches that hosts are on; in each pod, where there are pods."},
    {"spines", &type_integer, SHAPE(spines), .max = MAX_FABRIC_SWITCHES,
     .fallback_note = "`hosts_per_leaf`",
     .help = "The switches that join the leaves; in each pod, where there are pods."},
    {"hosts_per_leaf", &type_integer, SHAPE(hosts_per_leaf), .min = 1, .max = MAX_PORTS,
     .fallback = "8",
     .help = "How many hosts each leaf has."},
    {"pods", &type_integer, SHAPE(pods), .min = 1, .max = MAX_FABRIC_SWITCHES, .fallback = "2",
     .help = "The pods of a `fat-tree`, or the groups of `dragonfly-plus`."},
    {"cores", &type_integer, SHAPE(cores), .min = 1, .max = MAX_FABRIC_SWITCHES,
     .fallback_note = "`leaves` x `spines`",
     .help = "The top switches of a `fat-tree`, in all."},
    {"rails", &type_integer, SHAPE(rails), .min = 1, .max = MAX_FABRIC_SWITCHES,
     .fallback_note = "`leaves`",
     .help = "With `rail`, host h is on rail h mod this, and each leaf serves one rail."},
    {"planes", &type_integer, SHAPE(planes), .min = 1, .max = MAX_PLANES, .fallback = "1",
     .help = "Separate copies of the switches. Each host has a link to each."},
    {"graph", &type_path, FABRIC(graph_path), .fallback_note = "none",
     .help = "With `topology = graph` or `ibnetdiscover`, the file that lists the links. A graph "
             "can have `[link]` sections instead."},
    {"tables", &type_path, FABRIC(tables_path), .fallback_note = "none",
     .help = "With `ibnetdiscover`, a dump of the site's forwarding tables, to be the routes."},
    {"error_rates", &type_path, FABRIC(error_rates_path), .fallback_note = "none",
     .help = "Ports' measured bit error rates before FEC, for `swctl fabric check`."},
    {"speed", &type_link_rate, FABRIC(speed_bps), .min = MIN_SPEED_BPS, .max = MAX_SPEED_BPS,
     .fallback_note = "the `nic`'s, divided by `planes`",
     .help = "The speed of every link."},
    SPEED_KEY("host_speed", TIER_HOST, "from hosts"),
    SPEED_KEY("leaf_speed", TIER_LEAF, "from leaves to spines"),
    SPEED_KEY("core_speed", TIER_CORE, "above or between spines"),
    {"cable", &type_length, FABRIC(cable_mm), .min = MIN_FABRIC_CABLE_MM, .max = MAX_CABLE_MM,
     .fallback = "5m",
     .help = "The length of every link, which delays by 5 ns a metre each way."},
    CABLE_KEY("host_cable", TIER_HOST, "from hosts"),
    CABLE_KEY("leaf_cable", TIER_LEAF, "from leaves to spines"),
    CABLE_KEY("core_cable", TIER_CORE, "above or between spines"),
    {"leaf_links", &type_integer, SHAPE(tiers[TIER_LEAF].links), .min = 1, .max = MAX_PATHS,
     .fallback = "1",
     .help = "How many links join a leaf and a spine."},
    {"core_links", &type_integer, SHAPE(tiers[TIER_CORE].links), .min = 1, .max = MAX_PATHS,
     .fallback = "1",
     .help = "How many join a spine and a core, or the spines of two groups."},
    {"mode", &type_choice, FABRIC(mode),
     CHOICES({"ethernet", MODE_ETHERNET}, {"infiniband", MODE_INFINIBAND}), .fallback = "ethernet",
     .help = "The link layer, of switches and hosts alike."},
    {"manager", &type_choice, FABRIC(external_manager),
     CHOICES({"builtin", false}, {"external", true}), .fallback = "builtin",
     INFINIBAND(NO_MANAGERS),
     .help = "Whether Sluice runs subnet managers, or leaves a served fabric to OpenSM."},
    {"balance", &type_choice, FABRIC(routing.balance), BALANCE_CHOICES, .fallback = "adaptive",
     IN_INFINIBAND("balance", &type_choice, FABRIC(routing.balance),
                   CHOICES({"hash", BALANCE_HASH}, {"adaptive", BALANCE_ADAPTIVE}),
                   .fallback = "adaptive",
                   .help = "`hash` keeps each destination to the one port in its table."),
     .help = "How every switch chooses among next hops, as for a route."},
    {"weighted", &type_flag, FABRIC(routing.weighted), .fallback = "on",
     .help = "Weights each next hop by what is left of the way beyond it."},
    {"convergence", &type_duration, FABRIC(routing.convergence_ps), .max = MAX_DURATION_PS,
     .fallback = "10ms",
     .help = "From an event until routes and weights follow it. A switch avoids its own dead "
             "links at once."},
    {"congestion", &type_choice, FABRIC(congestion), CONGESTION_CHOICES, .fallback = "rtt-ecn",
     IN_INFINIBAND("congestion", &type_choice, FABRIC(congestion), CONGESTION_CHOICES,
                   .fallback = "fecn-becn", .help = "All but `hpcc`, with FECN as their mark."),
     .help = "The hosts' congestion control. It turns on what it needs of the switches."},
    {"notifications", &type_flag, FABRIC(notifications), .fallback = "off",
     ETHERNET("a switch learns of congestion further on from its credit"),
     .help = "Lets a congested switch tell its neighbours to prefer other paths."},
    {"seed", &type_integer, FABRIC(seed), .max = UINT64_MAX, .fallback = "1",
     .help = "Drives every random choice."},
    {"time_limit", &type_duration, FABRIC(time_limit_ps), .min = PS_PER_NS, .max = MAX_DURATION_PS,
     .fallback = "60s",
     .help = "The virtual time at which a run stops, even if its jobs have not ended."},
    {"interval", &type_duration, FABRIC(interval_ps), .min = PS_PER_NS, .max = MAX_DURATION_PS,
     CHOICES({"auto", 0}), .fallback = "auto",
     .help = "The step of each job's series of rates."},
};

/* clang-format on */

_Static_assert(COUNT_OF(fabric_keys) == FABRIC_KEY_COUNT, "the schema knows how many there are");
