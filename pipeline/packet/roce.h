/* RoCEv2's transport headers. Offsets end in _AT, and count from the start of their own header. */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/packet/formats.h"

enum {
    /* In an untagged IPv4 frame with no options, which is what the host model sends. */
    ROCE_UDP_AT = ETHERNET_HEADER_BYTES + IPV4_HEADER_BYTES,
    ROCE_BTH_AT = ROCE_UDP_AT + UDP_HEADER_BYTES,
    ROCE_BODY_AT = ROCE_BTH_AT + BTH_BYTES,
    ROCE_ICRC_BYTES = 4,

    ROCE_OPCODE_AT = 0,
    ROCE_PAD_AT = 1,
    ROCE_PAD_SHIFT = 4,
    ROCE_PKEY_AT = 2,
    ROCE_QP_AT = 4, /* a word, whose top byte has FECN and BECN */
    ROCE_BECN = 0x40,
    ROCE_PSN_AT = 8, /* a word, whose top byte has AckReq */
    ROCE_ACK_REQUEST = 0x80,
    ROCE_NUMBER_MASK = 0xffffff, /* of a queue pair or a PSN */

    ROCE_RETH_BYTES = 16,
    ROCE_RETH_KEY_AT = 8,
    ROCE_RETH_LENGTH_AT = 12,
    ROCE_AETH_BYTES = 4,
    ROCE_SYNDROME_ACK = 0x1f,
    ROCE_SYNDROME_SEQUENCE_NAK = 0x60,
    ROCE_IMMEDIATE_BYTES = 4,
    ROCE_CNP_BODY_BYTES = 16,
};

enum roce_opcode {
    ROCE_SEND_FIRST = 0x00,
    ROCE_SEND_MIDDLE = 0x01,
    ROCE_SEND_LAST = 0x02,
    ROCE_SEND_LAST_IMMEDIATE = 0x03,
    ROCE_SEND_ONLY = 0x04,
    ROCE_SEND_ONLY_IMMEDIATE = 0x05,
    ROCE_WRITE_FIRST = 0x06,
    ROCE_WRITE_MIDDLE = 0x07,
    ROCE_WRITE_LAST = 0x08,
    ROCE_WRITE_LAST_IMMEDIATE = 0x09,
    ROCE_WRITE_ONLY = 0x0a,
    ROCE_WRITE_ONLY_IMMEDIATE = 0x0b,
    ROCE_READ_REQUEST = 0x0c,
    ROCE_READ_FIRST = 0x0d,
    ROCE_READ_MIDDLE = 0x0e,
    ROCE_READ_LAST = 0x0f,
    ROCE_READ_ONLY = 0x10,
    ROCE_ACKNOWLEDGE = 0x11,
    ROCE_CNP = 0x81,

    /* Sluice's own, from the range that is left to manufacturers: see packet/signals.h. */
    ROCE_PROBE = 0xc0,
    ROCE_PROBE_REPLY = 0xc1,
    ROCE_QUEUE_REPORT = 0xc2,
    ROCE_ROUTING_NOTICE = 0xc3,
};

/* Writes the ICRC into the last four bytes of a whole IPv4 or IPv6 packet, whose BTH is there. */
void roce_seal(uint8_t *ip, uint32_t ip_bytes, uint32_t bth_at);
