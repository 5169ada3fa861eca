/*
 * A compiled P4 program: DPDK's .spec text, read and checked. Things refer to each other by their
 * index in the spec's arrays. Nothing writes a spec once it is read, so any thread may read it.
 *
 * A field of up to 64 bits is kept in host order in metadata and in an action's arguments. A wider
 * one, and every field of a header, is in network order.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pipeline/base/error.h"

#define P4_MAX_SPEC_BYTES (4 << 20)
#define P4_MAX_NAME_BYTES 255
#define P4_MAX_WORD_BYTES (2 * P4_MAX_NAME_BYTES + 3) /* h.HEADER.FIELD */
#define P4_MAX_INSTRUCTIONS 16384
#define P4_MAX_LOOPS 256 /* jumps backward, in all */
#define P4_MAX_HEADERS 64
#define P4_MAX_FIELDS 4096 /* of one struct */
#define P4_MAX_FIXED_BYTES                                                \
    255 /* of a field, a header less its varbit, or an action's arguments \
         */
#define P4_MAX_VARBIT_BYTES 1024
#define P4_MAX_METADATA_BYTES 8192
#define P4_MAX_OBJECTS 1024 /* of each kind: structs, actions, selectors, registers, meters */
#define P4_MAX_TABLES 256   /* learners included */
#define P4_MAX_KEY_BYTES 256
#define P4_MAX_TABLE_SIZE (1U << 24)
#define P4_MAX_CELLS (1U << 25)  /* of all registers together */
#define P4_MAX_METERS (1U << 22) /* likewise */
#define P4_MAX_TIMEOUTS 16
#define P4_MAX_OPERANDS 4

#define P4_NONE UINT32_MAX

typedef unsigned __int128 p4_number;

struct p4_field {
    const char *name;
    uint32_t offset; /* in bytes, as the struct is declared */
    uint32_t bytes;  /* of a varbit, the most */
};

struct p4_struct {
    const char *name;
    uint32_t line;
    struct p4_field *fields;
    uint32_t field_count;
    uint32_t bytes;
    uint32_t varbit_bytes; /* of the last field, if that is a varbit */
};

struct p4_header {
    const char *name;
    uint32_t line;
    uint32_t type; /* in structs */
};

enum p4_operand_kind {
    P4_ABSENT,
    P4_NUMBER,
    P4_METADATA,     /* m.field */
    P4_HEADER_FIELD, /* h.header.field */
    P4_ARGUMENT,     /* t.field */
    P4_HEADER,       /* h.header */
};

struct p4_operand {
    enum p4_operand_kind kind;
    uint16_t header;
    uint16_t field; /* in its struct */
    uint16_t offset;
    uint16_t bytes;
    p4_number number;
};

/* In brackets, what `object` is an index of. The operands are in the order of the text. */
enum p4_opcode {
    P4_RX,
    P4_TX,
    P4_DROP,
    P4_DROP_AS, /* [drop_names] */
    P4_MIRROR,
    P4_RECIRCULATE,
    P4_RECIRCID,
    P4_EXTRACT,
    P4_LOOKAHEAD,
    P4_EMIT,
    P4_VALIDATE,
    P4_INVALIDATE,
    P4_MOV,
    P4_ADD,
    P4_SUB,
    P4_AND,
    P4_OR,
    P4_XOR,
    P4_SHL,
    P4_SHR,
    P4_CKADD,
    P4_CKSUB,
    P4_HASH,        /* [enum p4_hash] */
    P4_REGRD,       /* [registers] */
    P4_REGWR,       /* [registers] */
    P4_REGADD,      /* [registers] */
    P4_READ_SWITCH, /* [enum p4_reading] */
    P4_METER,       /* [meters] */
    P4_PREFETCH,
    P4_TABLE,  /* [tables] */
    P4_SELECT, /* [selectors] */
    P4_LEARN,  /* [actions] */
    P4_REARM,
    P4_FORGET,
    P4_ENTRYID,
    P4_RETURN,
    P4_JMP,
    P4_JMPV,
    P4_JMPNV,
    P4_JMPH,
    P4_JMPNH,
    P4_JMPA,  /* [actions] */
    P4_JMPNA, /* [actions] */
    P4_JMPEQ,
    P4_JMPNEQ,
    P4_JMPLT,
    P4_JMPGT,
};

enum p4_hash {
    P4_JHASH,
    P4_CRC32
};

/* The registers of p4/sluice.p4. */
enum p4_reading {
    P4_READ_PACKET_BYTES,
    P4_READ_TIME_NS,
    P4_READ_PACKET_PRIORITY,
    P4_READ_QUEUE_BYTES, /* at port * 8 + priority; this one and the rest are of the switch */
    P4_READ_PORT_UTILIZATION,
    P4_READ_PORT_TX_BYTES,
    P4_READ_PORT_SPEED_MBPS,
    P4_READINGS,
};

struct p4_instruction {
    enum p4_opcode opcode;
    uint32_t line;
    uint32_t object;
    uint32_t target; /* of a jump: an instruction of the same block */
    struct p4_operand operands[P4_MAX_OPERANDS];
};

/* No path runs off its end. */
struct p4_block {
    struct p4_instruction *instructions;
    uint32_t count;
};

struct p4_action {
    const char *name;
    uint32_t line;
    const struct p4_field *arguments;
    uint32_t argument_count;
    uint32_t argument_bytes;
    struct p4_block block;
};

enum p4_match_kind {
    P4_EXACT,
    P4_LPM,
    P4_WILDCARD
};

struct p4_key_field {
    const char *name; /* as written: h.ipv4.dstAddr */
    enum p4_match_kind match;
    uint32_t offset; /* in the key */
    uint32_t bytes;
    struct p4_operand source;
};

/* The fields are packed in the order of the text, each in network order. */
struct p4_key {
    struct p4_key_field *fields;
    uint32_t field_count; /* may be 0 in a table */
    uint32_t bytes;
};

struct p4_table_action {
    uint32_t action;
    bool for_entries;
    bool for_default;
};

/* At most one key field is P4_LPM, and then the others are P4_EXACT. */
struct p4_table {
    const char *name;
    uint32_t line;
    struct p4_key key;
    struct p4_table_action *actions;
    uint32_t action_count;
    uint32_t argument_bytes; /* the most of any of its actions */
    uint32_t default_action;
    const uint8_t *default_arguments; /* argument_bytes, and 8 more */
    bool default_is_const;
    uint32_t size;

    bool is_learner; /* then the key is exact, and there is a timeout */
    uint32_t timeouts_s[P4_MAX_TIMEOUTS];
    uint32_t timeout_count;
};

struct p4_selector {
    const char *name;
    uint32_t line;
    struct p4_operand group;
    struct p4_operand member;
    struct p4_key key;
    uint32_t max_groups;
    uint32_t max_members; /* of one group */
};

/* A register (p4c makes counters of these too) or a meter. */
struct p4_array {
    const char *name;
    uint32_t line;
    uint32_t size;
    uint64_t initial_value;
    bool is_read; /* these three say what the program does with a register */
    bool is_written;
    bool is_added_to;
};

/* Metadata to which PSA or PNA gives a meaning. p4c leaves out what a program does not use. */
enum p4_role {
    P4_ROLE_CLASS,
    P4_ROLE_INPUT_CLASS,
    P4_ROLE_TIMESTAMP,
    P4_ROLE_PACKET_PATH,
    P4_ROLE_PARSER_PACKET_PATH,
    P4_ROLE_PARSER_PORT,
    P4_ROLE_PRE_PORT,
    P4_ROLE_RESUBMIT,
    P4_ROLE_CLONE,
    P4_ROLE_CLONE_SESSION,
    P4_ROLE_MULTICAST_GROUP,
    P4_ROLES,
};

enum p4_architecture {
    P4_PLAIN,
    P4_PSA,
    P4_PNA
};

struct p4_spec {
    const char *file;

    struct p4_struct *structs;
    struct p4_header *headers;
    struct p4_action *actions;
    struct p4_table *tables;
    struct p4_selector *selectors;
    struct p4_array *registers; /* without those named sluice_* */
    struct p4_array *meters;
    const char **drop_names; /* the NAME of each sluice_drop_NAME that the program can drop as */
    uint32_t struct_count;
    uint32_t header_count;
    uint32_t action_count;
    uint32_t table_count;
    uint32_t selector_count;
    uint32_t register_count;
    uint32_t meter_count;
    uint32_t drop_name_count;

    uint32_t metadata; /* in structs */
    struct p4_block apply;

    enum p4_architecture architecture;
    struct p4_operand roles[P4_ROLES];
    bool includes_sluice; /* p4/sluice.p4 */
    bool reads_switch;    /* its queues or ports, so it must run a packet at a time */
    bool keeps_state;     /* packets write registers, meters or learners */
    bool uses_entry_ids;
    bool mirrors;
    bool recirculates;

    struct p4_allocation *allocations;
};

static inline bool p4_is_jump(enum p4_opcode opcode)
{
    return opcode >= P4_JMP;
}

static inline bool p4_ends_packet(enum p4_opcode opcode)
{
    return opcode == P4_TX || opcode == P4_DROP || opcode == P4_DROP_AS;
}

static inline bool p4_falls_through(enum p4_opcode opcode)
{
    return !p4_ends_packet(opcode) && opcode != P4_RETURN && opcode != P4_JMP;
}

static inline const struct p4_struct *p4_header_type(const struct p4_spec *spec, uint32_t header)
{
    return &spec->structs[spec->headers[header].type];
}

/* `file` is for messages. Keeps neither it nor `text`. NULL, with FILE:LINE, if it cannot run. */
struct p4_spec *p4_spec_read(const char *file, const char *text, size_t bytes, struct error *error);
void p4_spec_free(struct p4_spec *spec);

/* Each gives an index, or P4_NONE. */
uint32_t p4_spec_find_action(const struct p4_spec *spec, const char *name);
uint32_t p4_spec_find_table(const struct p4_spec *spec, const char *name);
uint32_t p4_spec_find_selector(const struct p4_spec *spec, const char *name);
uint32_t p4_spec_find_register(const struct p4_spec *spec, const char *name);
uint32_t p4_spec_find_meter(const struct p4_spec *spec, const char *name);

/* Sets reached[i] for each instruction that some path from the block's first comes to. */
void p4_block_reach(const struct p4_block *block, bool *reached);
