/*
 * What the libumad2sim preload says, over abstract datagram sockets whose names end in a NUL. The
 * server binds BASE:ctl and BASE:outSLOT, and a client binds BASE:ctlPID and BASE:inPID.
 */
#pragma once

#include <stdint.h>

#define UMAD_NAME_VARIABLE "IBSIM_SOCKNAME" /* gives it BASE */
#define UMAD_CONTROL_MAGIC 0xdeadbeef
#define UMAD_DATAGRAM_MARK 0x51c1ce01
#define UMAD_NODE_NAME_BYTES 32

enum umad_control_type {
    UMAD_CONTROL_ERROR = 0,
    UMAD_CONTROL_CONNECT = 1,
    UMAD_CONTROL_DISCONNECT = 2,
    UMAD_CONTROL_VENDOR = 4,
    UMAD_CONTROL_NODE_INFO = 7,
    UMAD_CONTROL_PORT_INFO = 8,
    UMAD_CONTROL_SET_MANAGER = 9,
    UMAD_CONTROL_PKEYS = 10,
};

/* In the host's byte order, but for attributes. The reply is the message, filled in. */
struct umad_control {
    uint32_t magic;
    uint32_t slot;
    uint32_t type;
    uint32_t length;
    union {
        uint8_t attribute[64];
        uint32_t is_manager;
        struct {
            uint32_t pid; /* in the reply, the slot */
            uint32_t queue_pair;
            uint32_t is_manager;
            char node[UMAD_NODE_NAME_BYTES];
        } connect;
        struct {
            uint32_t id;
            uint32_t part;
            uint32_t hardware_version;
            uint64_t firmware_version;
        } vendor;
    };
};

/* Big-endian. */
struct umad_datagram {
    uint16_t dlid;
    uint16_t after_dlid;
    uint16_t slid;
    uint16_t after_slid;
    uint32_t destination_qp;
    uint32_t source_qp;
    uint32_t status; /* an error number, with which a request comes back */
    uint32_t mark;   /* padding to libumad2sim; UMAD_DATAGRAM_MARK to our own preload */
    uint64_t length;
    uint8_t mad[256];
};

_Static_assert(sizeof(struct umad_control) == 80 && sizeof(struct umad_datagram) == 288,
               "the preload's sizes");
