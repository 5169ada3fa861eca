/* The inside of a node: its agents, and the attributes that they serve. */
#pragma once

#include "control/subnet/node.h"

#define UNICAST_CAPACITY FIRST_MULTICAST_LID
#define MULTICAST_CAPACITY 1024
#define PORTS_PER_MASK 16
#define MASKS_PER_GROUP 16
#define BAD_VALUE UMAD_STATUS_INVALID_ATTR_VALUE
#define NOT_SUPPORTED UMAD_STATUS_ATTR_NOT_SUPPORTED
#define NO_ANSWER 0xffff

enum {
    TRAP_LINK_CHANGED = 1,
    TRAP_CAPABILITIES_CHANGED = 2,
};

/* Each array grows, or is made, when it is first written. */
struct switch_tables {
    uint16_t top_lid;
    uint16_t top_multicast_lid; /* 0 leaves all of them in force */
    uint32_t lid_count;         /* of the next two; whole blocks */
    uint8_t *port_of_lid;
    uint16_t *group_of_lid;
    struct port_group *groups;
    uint32_t group_count;
    uint16_t (*multicast)[MASKS_PER_GROUP];
};

/* A Get or a Set that has reached its node. */
struct request {
    struct managed_node *node;
    unsigned in_port;
    bool is_set;
    bool has_m_key;
    uint32_t modifier;
    uint8_t *data; /* as it came, and then what the attribute now holds */
};

/* These return the answer's status. The first can also give NO_ANSWER. */
uint16_t management_agent_answer(struct managed_node *node, unsigned in_port, struct mad *mad);
uint16_t performance_agent_answer(struct managed_node *node, struct mad *mad);

uint16_t serve_port_info(const struct request *request);
uint16_t serve_pkeys(const struct request *request);
uint16_t serve_level_map(const struct request *request);
uint16_t serve_arbitration(const struct request *request);
uint16_t serve_switch_info(const struct request *request);
uint16_t serve_linear_table(const struct request *request);
uint16_t serve_multicast_table(const struct request *request);
uint16_t serve_port_group(const struct request *request);
uint16_t serve_group_table(const struct request *request);

uint32_t node_capabilities(const struct managed_node *node);

/* The port that a modifier names, or NULL. To an adapter, 0 means its only port. */
struct managed_port *node_find_port(const struct managed_node *node, uint32_t number);

/* The first code whose time is no shorter. */
uint8_t lifetime_code(uint64_t lifetime_ps);

/* A time that lies between two codes stays as it is while a manager writes back what it read. */
void lifetime_set_code(uint64_t *lifetime_ps, unsigned code);
