/* Finds who sent a capture's frames, so that it can be split without a filter being written. */
#pragma once

#include "tools/sim/replay/replay.h"

#define TALKER_FILTER_BYTES 40

/*
 * Writes a pcap filter for each of the up to `*count` source MACs or LIDs that sent the most, in
 * the order of their first frames, and sets `*count` to how many there are.
 */
bool talkers_find(const struct replay_input *input, enum capture_kind kind,
                  char (*filters)[TALKER_FILTER_BYTES], size_t *count, struct error *error);
