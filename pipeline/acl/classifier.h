/* Finds the rule of an access list that a frame fits. Any thread may search a plan's lists. */
#pragma once

#include "pipeline/packet/parser.h"
#include "pipeline/pipeline.h"

#define ACL_NO_RULE UINT32_MAX

/* A faster way to search a long list than from the top, for a driver that has one. */
struct acl_engine {
    /* Returns NULL if it cannot. */
    void *(*build)(const struct acl_match_params *matches, uint32_t count, struct error *error);

    /* Gives, for each of up to BURST_PACKETS keys, its first match's index plus one, or 0. */
    void (*find)(const void *built, const struct acl_key *keys, uint32_t *found, unsigned count);

    void (*free)(void *built);

    uint32_t least_matches; /* shorter lists are searched from the top */
};

/*
 * Before a plan is first used. A list that the engine cannot build still works, more slowly; the
 * error then tells of the last such list.
 */
bool plan_speed_up_acls(struct plan *plan, const struct acl_engine *engine, struct error *error);

void acl_key_read(const struct packet *packet, const struct headers *headers, struct acl_key *key);

/* `list` is as in an acl_pair, and not 0. Gives an index into acl_rules, or ACL_NO_RULE. */
void acl_find_rules(const struct plan *plan, uint16_t list, const struct acl_key *keys,
                    uint32_t *rules, unsigned count);
uint32_t acl_find_rule(const struct plan *plan, uint16_t list, const struct packet *packet);

/* For plan_build and plan_free. */
bool acl_params_check(const struct switch_params *params, struct error *error);
void plan_free_acls(struct plan *plan);
