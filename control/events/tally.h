/* Events counted by reason and flow, for the log. */
#pragma once

#include "control/events/event.h"

#define TALLY_FLOWS 4096

struct tally;

struct tally *tally_create(void);
void tally_free(struct tally *tally);
void tally_add(struct tally *tally, const struct wjh_event *event);
void tally_clear(struct tally *tally);

/* An array, with the most frequent first. */
json_t *tally_json(const struct tally *tally);
