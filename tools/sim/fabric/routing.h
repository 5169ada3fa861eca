/* Works out a fabric's routes, and makes each switch's params. One thread owns it. */
#pragma once

#include "tools/sim/fabric/topology.h"

struct routing;
struct managed_node;
struct managers;
struct subnets;

/*
 * Both must outlive it. It compiles one switch of each kind, and so refuses what they cannot hold.
 * It has no routes until routing_converge.
 */
struct routing *routing_create(const struct fabric_spec *spec, const struct topology *topology,
                               const struct warning_sink *warnings, struct error *error);
void routing_free(struct routing *routing);

/* Computes routes and weights for the links as they are now. */
bool routing_converge(struct routing *routing, struct error *error);

/*
 * Subnet managers keep time. routing_converge has them do what is due at the time last set, and is
 * next needed at routing_next_ps, or with UINT64_MAX never. A restart makes the present time 0.
 */
void routing_set_time(struct routing *routing, uint64_t now_ps);
void routing_restart_time(struct routing *routing);
uint64_t routing_next_ps(const struct routing *routing);

/* Whether the last convergence gave a switch other routes than it had, or an InfiniBand host other
 * settings. */
bool routing_has_changed(const struct routing *routing, uint32_t node);

/* NULL in Ethernet. */
struct subnets *routing_subnets(const struct routing *routing);
struct managers *routing_managers(const struct routing *routing);

/* In InfiniBand: what the plane's manager has given the host, in `address` and `ports[1]`. */
const struct managed_node *routing_adapter(const struct routing *routing, uint32_t host,
                                           unsigned plane);

/* With the routes of the last convergence, and the speeds that its links have now. */
struct switch_params *routing_switch_params(struct routing *routing, uint32_t node,
                                            struct error *error);

/*
 * For a frame of `out_bytes` and an answer of `back_bytes`, each from its first bit out to its last
 * bit in, through idle switches, along the slowest of the routes that the fabric has as built.
 */
uint64_t routing_round_trip_ps(const struct routing *routing, uint32_t source, uint32_t destination,
                               uint32_t out_bytes, uint32_t back_bytes);

/* About what the plans and pipelines of all switches will take, before any packet. */
uint64_t routing_memory_bytes(const struct routing *routing);
