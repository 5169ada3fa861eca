/*
 * Picks sFlow's samples among the packets that leave each port. A port's worker fills its ring, and
 * the main thread empties it without stopping anyone. A sample that finds it full is only counted.
 */
#pragma once

#include "control/export/sflow_batch.h"
#include "control/protocol/message.h"
#include "pipeline/packet/packet.h"

#define SFLOW_RING_SAMPLES 256
#define SFLOW_STALE_PS (2 * PS_PER_S)

struct sflow_samplers;
struct sflow_sampler;

/* NULL if memory runs out. The rings take none until they are used. */
struct sflow_samplers *sflow_samplers_create(uint64_t seed);
void sflow_samplers_free(struct sflow_samplers *samplers);

/* While every worker stands still. `params` must last until the next call. */
void sflow_samplers_configure(struct sflow_samplers *samplers, const struct switch_params *params,
                              uint32_t sample_rate);
/* NULL while the rate is 0. */
struct sflow_sampler *sflow_sampler_of(struct sflow_samplers *samplers, uint16_t port);

/* By the port's worker. Each packet has the same chance, whatever became of the others. */
void sflow_sample(struct sflow_sampler *sampler, struct packet *const *packets, unsigned count);

/* Makes a batch of all that waits; stale samples count as drops. False if memory runs out. */
bool sflow_samplers_collect(struct sflow_samplers *samplers, uint64_t now_ps,
                            struct payload *batch);
