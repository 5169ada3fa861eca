/* What the command line asks to be done to each port's inputs. */
#pragma once

#include "control/events/frame_filter.h"
#include "pipeline/params.h"

enum input_option {
    INPUT_FILTER = 512,
    INPUT_OFFSET,
    INPUT_LOOP,
    INPUT_LOOP_PERIOD,
    INPUT_SPEED,
    INPUT_FCS,
    INPUT_HOST_MTU,
    INPUT_OFFLOADS,
    INPUT_TO_ROUTER,
};

/* Without its dashes. */
const char *input_option_name(enum input_option option);

struct input_word {
    enum input_option option;
    const char *value;
};

struct input_options {
    bool has_input; /* set by the caller */
    bool is_retimed;
    bool goes_to_router;
    bool has_fcs;
    bool keeps_offloads;
    uint32_t host_mtu_bytes;     /* 0 if it is not given */
    struct frame_filter *filter; /* the caller frees it; or NULL */
    int64_t offset_ns;
    uint64_t loops;
    uint64_t period_ns; /* 0 to go by the capture's spacing */
    uint64_t speed_numerator;
    uint64_t speed_denominator;
};

/*
 * `ports` has an element for each port, and then one that gets what is asked for all. A word that
 * names ports overrides one that does not.
 */
bool input_options_read(struct input_options *ports, const struct input_word *words, size_t count,
                        const struct switch_params *params, struct error *error);
