/*
 * A switch as an importer pieces it together, in any order, with the parts of the input that it
 * comes from. The first failure sticks: what follows it does no harm, and sketch_finish fails.
 */
#pragma once

#include <stdarg.h>

#include "control/config/presets.h"
#include "control/import/importer.h"

#define SKETCH_MAX_POOLS 16
#define SKETCH_LEAST_POOL_BYTES (UINT64_C(1) << 20) /* for a pool that takes what is left */
#define NO_CLASS "" /* the suffix of a section that has no number or name */

/* One line of the report. */
struct part {
    struct import_place place;
    const char *item;
    const char *detail; /* NULL until it is judged */
    enum import_verdict verdict;
    struct part *next;
};

/* In the order in which they are written. */
enum sketch_kind {
    SKETCH_SWITCH,
    SKETCH_PORT,
    SKETCH_PRIORITY,
    SKETCH_POOL,
    SKETCH_GROUP,
    SKETCH_QUEUE,
    SKETCH_PORT_POOL,
    SKETCH_WATCHDOG,
    SKETCH_KERNEL_ROUTES,
    SKETCH_VLAN,
    SKETCH_KIND_COUNT,
};

struct sketch_key {
    const char *name;
    const char *value;
    struct import_place place;
    struct sketch_key *next;
};

struct sketch_section {
    enum sketch_kind kind;
    const char *suffix;
    struct sketch_key *keys;
    struct sketch_section *next;
};

struct vlan_set {
    uint64_t words[(MAX_VLAN + 64) / 64];
};

/* A port, or the router's interface in a VLAN. */
struct sketch_interface {
    const char *name;       /* as the input has it */
    char label[NAME_BYTES]; /* as the configuration has it */
    struct import_place place;
    struct sketch_section *sections;
    uint16_t index; /* of a port, once they are sorted */
    uint16_t vlan;  /* 0 for a port */
    uint16_t untagged_vlan;
    struct vlan_set tagged_vlans;
    uint32_t address_count;
    bool is_bridged;
    bool has_ipv6;
    bool is_adaptive;
};

struct sketch_address {
    struct ip_prefix prefix;
    struct sketch_interface *interface;
    struct part *part;
};

/* One next hop of a route; or with `is_neighbor`, a static neighbor. */
struct sketch_hop {
    struct ip_prefix prefix;
    struct ip_address via;              /* of no family in a blackhole */
    struct sketch_interface *interface; /* NULL if the input names none */
    struct part *part;
    struct mac mac;
    uint8_t distance;
    bool is_neighbor;
};

struct sketch_list {
    void *items;
    uint32_t count;
    uint32_t room;
};

/* Start with only `import` set. */
struct sketch {
    struct import *import;
    bool failed;
    struct sketch_block *blocks;
    struct part *first_part;
    struct part *last_part;
    struct sketch_section *sections; /* that name no port */
    struct sketch_interface *ports[MAX_PORTS];
    size_t port_count;
    struct sketch_interface *vlans[MAX_VLAN + 1];
    struct sketch_list addresses;
    struct sketch_list hops;
};

/* Writes the configuration and the report, and frees all that the sketch holds. */
bool sketch_finish(struct sketch *sketch);

/* Memory is zeroed, and lasts as long as the sketch. For want of it, texts are empty. */
void *sketch_allocate(struct sketch *sketch, size_t bytes);
PRINTF_AT(2) char *sketch_text(struct sketch *sketch, const char *format, ...);
__attribute__((format(printf, 2, 0))) char *sketch_vtext(struct sketch *sketch, const char *format,
                                                         va_list arguments);
/* Returns a zeroed item at the end, or NULL. The caller frees `items`. */
void *sketch_append(struct sketch *sketch, struct sketch_list *list, size_t item_bytes);

/* Returns false. */
PRINTF_AT(3)
bool sketch_refuse(struct sketch *sketch, struct import_place place, const char *format, ...);
void sketch_warn(struct sketch *sketch, const char *item, const char *detail);

/* These refuse what is not allowed; `what` names the setting. `choices` end with NULL. */
bool sketch_number(struct sketch *sketch, struct import_place place, const char *what,
                   const char *text, uint64_t min, uint64_t max, uint64_t *number);
bool sketch_choice(struct sketch *sketch, struct import_place place, const char *what,
                   const char *text, const char *const *choices, unsigned *index);
bool sketch_number_set(struct sketch *sketch, struct import_place place, const char *what,
                       const char *text, unsigned max, uint64_t *bits);

struct part *sketch_part(struct sketch *sketch, struct import_place place, const char *item);
/* Unsupported outweighs applied, which outweighs ignored. `part` may be NULL. */
void part_judge(struct part *part, enum import_verdict verdict, const char *detail);

static inline struct import_place part_place(const struct part *part)
{
    return part ? part->place : (struct import_place){0};
}

/* Add every port, then sort them, and only then find them. */
struct sketch_interface *sketch_add_port(struct sketch *sketch, const char *name,
                                         struct import_place place);
void sketch_sort_ports(struct sketch *sketch);
struct sketch_interface *sketch_find_port(const struct sketch *sketch, const char *name);
struct sketch_interface *sketch_vlan(struct sketch *sketch, unsigned vlan);
bool sketch_is_enabled(struct sketch *sketch, struct sketch_interface *interface);

/* Where keys go: a section of one interface, or with NULL of the whole switch. */
struct target {
    struct sketch *sketch;
    struct sketch_interface *interface;
    enum sketch_kind kind;
    const char *suffix;
};

struct target target_of_switch(struct sketch *sketch);
struct target target_of_interface(struct sketch *sketch, struct sketch_interface *interface);
struct target target_of_class(struct sketch *sketch, struct sketch_interface *port,
                              enum sketch_kind kind, unsigned number);

/* Each replaces the key's earlier value. `part` gives the place, and may be NULL. */
PRINTF_AT(4)
void target_put(struct target target, const struct part *part, const char *key, const char *format,
                ...);
void target_put_size(struct target target, const struct part *part, const char *key,
                     uint64_t bytes);
/* From -8, which stands for 0, to 7, which stands for no limit. */
void target_put_alpha(struct target target, const struct part *part, int log2);

/* The thresholds and probability of ECN, or with `drops` of WRED. */
void target_put_ramp(struct target queue, const struct part *part, bool drops, uint64_t min_bytes,
                     uint64_t max_bytes, uint64_t percent);
/* NULL if the key has not been put. */
const char *target_get(struct target target, const char *key);
void sketch_copy_keys(struct sketch *sketch, const struct sketch_interface *from,
                      struct sketch_interface *to);
/* False if a switch cannot have that name. */
bool sketch_put_name(struct sketch *sketch, const char *name, const struct part *part);

/* The bits that are set, as "1-3, 7". */
const char *sketch_number_list(struct sketch *sketch, const uint64_t *bits, unsigned count);

/* What Sluice has once for the switch, and others have for each port. */
struct class_map {
    uint8_t to[DSCP_COUNT];
    bool is_given;
};

/* Of the ports' maps, the one that most are given. It is not given if none is. */
struct class_map sketch_commonest_map(const struct sketch *sketch, const struct class_map *maps);
/* Writes `dscp` or `pcp`, of `count` values, unless the map is Sluice's default. */
void sketch_put_priorities(struct sketch *sketch, const char *key, const struct class_map *map,
                           unsigned count);

/* These judge the part as applied, but it may prove unsupported when all subnets are known. */
void sketch_add_address(struct sketch *sketch, struct sketch_interface *interface, const char *text,
                        struct part *part);
void sketch_add_neighbor(struct sketch *sketch, struct sketch_interface *interface,
                         const char *address, const char *mac, struct part *part);
/* `via` is NULL for a blackhole. */
void sketch_add_hop(struct sketch *sketch, const char *prefix, const char *via,
                    struct sketch_interface *interface, unsigned distance, struct part *part);

/*
 * What the sketch compiles to in a buffer of any size, and in *aside_bytes its headroom and
 * reserves. NULL if it does not compile, which the final check will explain. The caller frees it.
 */
struct switch_params *sketch_measure(struct sketch *sketch, uint64_t *aside_bytes);
/* Gives the switch a larger buffer than its chip has, if it needs that, and warns of it. */
void sketch_need_buffer(struct sketch *sketch, enum profile_id chip, uint64_t bytes);

/* Reasons that both importers give. */
#define NO_BONDS "Sluice has no link aggregation, so one member carries all of the traffic"
#define NO_VRFS "Sluice has only the default VRF"
#define NO_LOOPBACKS "Sluice has no loopback interfaces"
#define NO_SUBINTERFACES "Sluice has no subinterfaces"
#define NO_PROTOCOLS \
    "routing protocols are not imported; add routes, or run FRR beside a live switch"
#define NO_ACLS "access lists are not imported; write them as [acl] sections"
#define NO_TUNNELS "Sluice has no tunnels or EVPN"
#define NO_SHAPERS "Sluice has no shapers or policers"
#define NO_SETTING "Sluice has no such setting"
#define NO_SPEED "no speed is given, so the port gets 100G"
#define BAD_NAME "a switch's name has at most 31 bytes, all printable"
#define ONE_MAP "Sluice has one such map for all ports, and takes the commonest"
#define ONE_PFC_SET "Sluice has one set of lossless priorities, and takes the commonest"
#define ONLY_MANAGEMENT "it manages or monitors the switch"
#define ONLY_DESCRIPTION "it only describes"
#define ONLY_PHYSICAL "it is about the physical layer"

/* The steps of sketch_finish. */
bool sketch_settle_addresses(struct sketch *sketch);
bool sketch_write_sections(struct sketch *sketch, struct import *import);
bool sketch_write_vlans(const struct sketch *sketch, struct import *import);
bool sketch_write_hops(struct sketch *sketch);

static inline void vlan_set_add(struct vlan_set *set, unsigned vlan)
{
    set->words[vlan / 64] |= UINT64_C(1) << vlan % 64;
}
