/* The fields that golden captures are compared by. Every bit of a frame is in exactly one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tools/sim/capture/frame.h"

#define MAX_LAYERS 16

enum layer_kind {
    LAYER_FRAME, /* no bytes: the record's time and lengths */
    LAYER_ETHERNET,
    LAYER_VLAN,
    LAYER_ARP,
    LAYER_PAUSE,
    LAYER_PFC,
    LAYER_IPV4,
    LAYER_IPV6,
    LAYER_ICMP,
    LAYER_UDP,
    LAYER_TCP,
    LAYER_LRH,
    LAYER_GRH,
    LAYER_FLOW_CONTROL,
    LAYER_BTH,
    LAYER_RETH,
    LAYER_AETH,
    LAYER_DETH,
    LAYER_PAYLOAD,
    LAYER_ICRC,
    LAYER_VCRC,
    LAYER_PADDING,
};

enum field_form {
    FORM_DECIMAL,
    FORM_HEX,
    FORM_CHECKSUM, /* which follows from other fields */
    FORM_MAC,
    FORM_IP,
    FORM_BYTES, /* all the rest of its layer */
};

struct field {
    const char *name;
    enum layer_kind layer;
    uint16_t first_bit;
    uint8_t bits;
    enum field_form form;
};

/* These come first in the table. */
enum {
    FIELD_TIME,
    FIELD_START,
    FIELD_LENGTH,
};

#define MAX_FIELDS 160

extern const struct field fields[];
extern const size_t field_count;

struct layer {
    enum layer_kind kind;
    uint32_t at;
    uint32_t bytes; /* in the frame, of which fewer may be stored */
};

/* Cuts the frame into layers with no gap, and returns how many. A broken header is payload. */
size_t frame_layers(const struct capture_frame *frame, enum capture_kind kind,
                    struct layer layers[MAX_LAYERS]);
