/* The pages of `swctl wjh` as text. */
#pragma once

#include <jansson.h>

#include "pipeline/base/error.h"

/* Whichever of "events", "aggregates" and "links" the page has, and then what they leave out. */
bool wjh_print_page(const json_t *page, struct error *error);

/* For a follower, whose columns cannot wait to see how wide they must be. */
void wjh_print_heading(void);
void wjh_print_line(const json_t *event);
