/* Carries out the rules that frames fit, and counts them. */
#pragma once

#include "pipeline/acl/classifier.h"
#include "pipeline/state.h"

enum acl_point {
    ACL_INGRESS_PORT,
    ACL_INGRESS_ROUTER,
    ACL_EGRESS_ROUTER,
    ACL_EGRESS_PORT,
};

/* Where a frame meets a list. */
struct acl_site {
    enum acl_point point;
    uint16_t list;     /* as in an acl_pair */
    uint16_t out_port; /* or NO_PORT */
};

/* Finds each frame's rule in the ingress list of its port. Pauses and runts fit none. */
void acl_find_at_ingress(const struct plan *plan, struct packet *const *packets, unsigned count,
                         uint32_t rules[BURST_PACKETS]);

static inline void acl_count(struct pipeline *pipeline, uint32_t rule, const struct packet *packet)
{
    pipeline->acl_counters[rule].packets++;
    pipeline->acl_counters[rule].bytes += packet_length(packet);
}

/* For a packet with its notes filled in. Returns false if it has been dropped. */
bool acl_apply(struct pipeline *pipeline, struct packet *packet, uint32_t rule,
               struct acl_site site);

/* The same, finding the rule first. The switch's own frames always pass. */
bool acl_filter(struct pipeline *pipeline, struct packet *packet, struct acl_site site);

/* Counters for a new plan, with those of the rules that keep their list and number; or NULL. */
struct acl_counters *acl_carry_counters(const struct pipeline *pipeline,
                                        const struct switch_params *params);
