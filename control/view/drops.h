/* Drop reasons and records, apart from the view of them. */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "pipeline/base/error.h"
#include "pipeline/drop/reasons.h"

/* DROP_NONE if there is no such reason. */
enum drop_reason drop_reason_named(const char *name);

/* Writes docs/reference/drops.md, which reads as well in a terminal. */
void drops_write_reference(FILE *out);

/* Writes the frames of an array of events as pcapng. */
bool events_write_capture(const json_t *events, bool is_infiniband, FILE *out, struct error *error);
/* The same for the "recent" of a page of the view `drops`. */
bool drops_write_capture(const json_t *page, FILE *out, struct error *error);
