/* What is to be done to a capture so that it has what a wire carried, and what then was done. */
#pragma once

#include <stdbool.h>

#include "pipeline/base/address.h"

struct cleanup_rules {
    bool has_fcs;            /* where the file does not say */
    bool keeps_offloads;     /* and so cuts and finishes nothing */
    uint32_t host_mtu_bytes; /* of the host that was captured; 0 if it is not known */
    uint32_t port_mtu_bytes;
    bool is_routed; /* so unicast frames that lack a destination are for `router` */
    struct mac router;
};

enum change {
    /* Left out. */
    CHANGE_OTHER_LINK,
    CHANGE_LOOPBACK,
    CHANGE_DUPLICATE,
    CHANGE_BAD_FCS,

    CHANGE_COOKED,
    CHANGE_FCS_REMOVED,
    CHANGE_SEGMENTED,
    CHANGE_CHECKSUM_FINISHED,
    CHANGE_HEADERS_ONLY,
    CHANGE_STEPPED_BACK,

    /* Doubts. */
    CHANGE_REPEATED,
    CHANGE_GUESSED_MTU,
    CHANGE_COUNT
};

/* Of one pass through a file. */
struct capture_changes {
    uint64_t captured_packets;
    uint64_t packets[CHANGE_COUNT];
    uint64_t first_numbers[CHANGE_COUNT]; /* of a packet, as in Wireshark */
    uint64_t segments;                    /* that the segmented packets became */
    uint64_t longest_step_back_ns;
    int first_other_link_type;
    bool seems_to_have_fcs;

    uint64_t number; /* of the packet that is being read */
};

/* Every reader of a file shares this, and each that comes to the end leaves the same changes. */
struct cleanup {
    struct cleanup_rules rules;
    struct capture_changes changes;
};

static inline void changes_note(struct capture_changes *changes, enum change change)
{
    if (!changes->packets[change]++)
        changes->first_numbers[change] = changes->number;
}
