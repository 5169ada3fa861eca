/* The captures of a replay, from the words of the command line to tracks for its senders. */
#pragma once

#include "tools/sim/replay/arguments.h"
#include "tools/sim/replay/replay.h"
#include "tools/sim/replay/talkers.h"

/* One capture's part for one port. */
struct input {
    struct replay_input *played;
    const struct input_options *options;
    struct treatment treatment;

    /* The inputs of one --in follow each other, and the first owns the source. */
    struct input *first_sibling;
    size_t sibling_count;   /* with itself */
    struct cleanup cleanup; /* unused, unless `played` points to it */

    /* Where a file is split by who sent its frames. */
    char talker[TALKER_FILTER_BYTES]; /* or empty */
    struct frame_filter *talker_filter;

    uint64_t taken_frames; /* in one loop; counted only if it is filtered */
};

/* All zeros may be closed. One thread owns it, and others than inputs*.c only read it. */
struct inputs {
    const struct switch_params *params;
    struct input *items;
    struct replay_input *played; /* as the items */
    size_t count;
    struct input_options *options; /* by port, and then for all */
    bool aligns;

    /* Frames of the files, each counted once however often it is looped. */
    uint64_t unmatched_frames; /* that no filter took */
    uint64_t doubled_frames;   /* that more than one did */
};

/* Checks the words and opens the files, but reads none. */
bool inputs_open(struct inputs *inputs, const struct replay_arguments *arguments,
                 const struct switch_params *params, struct error *error);

/* Reads as much as the options need to know, warns of frames that no filter takes, and makes the
 * tracks. */
bool inputs_survey(struct inputs *inputs, const char *scratch_folder, struct error *error);

void inputs_close(struct inputs *inputs);

static inline bool input_is_filtered(const struct input *input)
{
    return input->options->filter || input->sibling_count > 1;
}
