/*
 * Does what a Linux host left to its NIC: completes a checksum, or cuts one large TCP or UDP packet
 * into the frames that a wire would carry, also inside a tunnel such as VXLAN.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <linux/virtio_net.h>

#ifndef VIRTIO_NET_HDR_GSO_UDP_L4
#define VIRTIO_NET_HDR_GSO_UDP_L4 5 /* since Linux 6.2 */
#endif

#define SEGMENTER_MAX_HEADER_BYTES 512

/* All zeros is one with no frames left. Offsets count from the start of the frame. */
struct segmenter {
    uint8_t *frame;
    uint32_t frame_bytes;
    uint32_t segment_count;
    uint32_t next_segment;
    uint32_t segment_bytes; /* of payload; 0 if the frame goes as it is */
    uint32_t header_bytes;
    uint32_t outer_ip_at;
    uint32_t tunnel_udp_at; /* 0 if there is none */
    uint32_t inner_ip_at;   /* 0 if there is none */
    uint32_t transport_at;
    bool is_tcp;
    bool cwr_once;
    uint8_t headers[SEGMENTER_MAX_HEADER_BYTES];
};

/* Works inside `frame`, and spoils it. False, with no frames, if it does not fit `offloads`. */
bool segmenter_start(struct segmenter *segmenter, const struct virtio_net_hdr *offloads,
                     uint8_t *frame, uint32_t bytes);

/* The next finished frame, which lasts until the next call; or false. */
bool segmenter_next(struct segmenter *segmenter, const uint8_t **frame, uint32_t *bytes);
