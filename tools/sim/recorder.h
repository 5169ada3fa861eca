/* Writes what one switch sends and drops: a capture for each port, and one of drops. */
#pragma once

#include "control/events/event.h"
#include "pipeline/base/error.h"
#include "pipeline/packet/packet.h"
#include "tools/sim/capture/frame.h"

struct recorder;

/* `port_names` must outlive the recorder. */
struct recorder *recorder_create(const char *folder, enum capture_kind kind,
                                 const char *const *port_names, uint16_t port_count,
                                 struct error *error);
void recorder_free(struct recorder *recorder);

/* Packets have one segment, and times count from 1970. */
bool recorder_sent(struct recorder *recorder, uint16_t port, const struct packet *packet,
                   uint64_t time_ns, struct error *error);
bool recorder_dropped(struct recorder *recorder, const struct wjh_event *event,
                      const struct packet *packet, struct error *error);

/* Completes the files. After it the recorder may only be freed. */
bool recorder_finish(struct recorder *recorder, struct error *error);
