/* Keys and the types of their values: how text becomes a field, and how to say what is allowed. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "control/config/live_params.h"
#include "control/config/units.h"
#include "pipeline/params.h"

#define MAX_INTERFACE_ADDRESSES 256
#define MAX_CPU 1023
#define DESCRIPTION_BYTES 400
#define PATH_BYTES DEVICE_TARGET_BYTES

struct key;
struct named_range;

struct value_type {
    /* Writes the key's field. On failure the error holds the cause alone. */
    bool (*parse)(const struct key *key, const char *text, void *field, struct error *error);
    const char *noun; /* "a size"; NULL if the key's choices say it all */
    /* For numbers, which then have the key's range. */
    bool (*parse_number)(const char *text, uint64_t *value, struct error *error);
    const char *(*format_number)(uint64_t value, char text[UNIT_TEXT_BYTES]);
    /* Gives the text to keep, if that depends on where it was written. The caller frees it. */
    char *(*anchor)(const char *text, const char *directory, struct error *error);
    /* May be NULL, for the types that values_write.c knows. */
    void (*write)(const struct key *key, const void *field, FILE *out);
    const struct named_range *words; /* that stand for numbers in a list; may be NULL */
};

/* Of a key or a section that only one mode has. */
struct mode_limit {
    bool applies;
    uint8_t mode;       /* enum mode */
    const char *reason; /* continues "In InfiniBand, " or "In Ethernet, ", for the other mode */
};

static inline bool mode_allows(const struct mode_limit *limit, enum mode mode)
{
    return !limit->applies || limit->mode == mode;
}

static inline const char *mode_title(enum mode mode)
{
    return mode == MODE_ETHERNET ? "Ethernet" : "InfiniBand";
}

static inline enum mode other_mode(enum mode mode)
{
    return mode == MODE_ETHERNET ? MODE_INFINIBAND : MODE_ETHERNET;
}

/* A word that stands for a number. Lists of them end with an empty row. */
struct choice {
    const char *word;
    uint64_t value;
};

struct key {
    const char *name;
    const struct value_type *type;
    size_t offset; /* of its field in the section's draft */
    size_t size;
    uint64_t min;
    uint64_t max;
    const struct choice *choices; /* allowed beside what the type takes */
    const char *fallback;         /* the default, as a value */
    const char *fallback_note;    /* or in words, where the compiler works it out */
    const char *rival;            /* a key that this one replaces, unless either is off */
    const char *turns_on;         /* an on/off key that this one switches on */
    bool required;
    bool repeats; /* each mention adds a value, and replaces none */
    struct mode_limit limit;
    const struct key *in_infiniband; /* takes this one's place, with other values or defaults */
    const char *help;
};

static inline const struct key *key_in_mode(const struct key *key, enum mode mode)
{
    return mode == MODE_INFINIBAND && key->in_infiniband ? key->in_infiniband : key;
}

/* In these lists `count` comes first, and only the items under it are written. */
struct address_list {
    uint32_t count;
    struct ip_prefix items[MAX_INTERFACE_ADDRESSES];
};

struct number_list {
    uint32_t count;
    uint16_t items[MAX_PATHS];
};

/* An address with the interface after its '%', which IPv6 link-local ones have and others lack. */
struct scoped_address {
    struct ip_address address;
    char interface[NAME_BYTES];
};

struct hop_list {
    uint32_t count;
    struct scoped_address items[MAX_PATHS];
};

struct port_list {
    uint32_t count;
    char items[MAX_PORTS][NAME_BYTES];
};

/* Unsigned integers of any width. */
extern const struct value_type type_choice, type_flag, type_integer, type_byte_count, type_size,
    type_rate, type_duration, type_length, type_percent;

extern const struct value_type type_label;      /* char[NAME_BYTES] */
extern const struct value_type type_pool;       /* char[NAME_BYTES] */
extern const struct value_type type_acl;        /* char[NAME_BYTES] */
extern const struct value_type type_port;       /* char[NAME_BYTES] */
extern const struct value_type type_ports;      /* struct port_list */
extern const struct value_type type_alpha;      /* struct quota_params */
extern const struct value_type type_limit;      /* struct quota_params */
extern const struct value_type type_pool_size;  /* struct pool_params */
extern const struct value_type type_dscp_set;   /* as type_number_set, and takes their names too */
extern const struct value_type type_number_set; /* a bit for each number, in uint64_t words */
extern const struct value_type type_numbers;    /* struct number_list */
extern const struct value_type type_thresholds; /* uint64_t[ADAPTIVE_THRESHOLD_COUNT] */
extern const struct value_type type_mac;        /* struct mac */
extern const struct value_type type_addresses;  /* struct address_list */
extern const struct value_type type_hops;       /* struct hop_list */
extern const struct value_type type_device;     /* struct device_params */
extern const struct value_type type_path;       /* char[PATH_BYTES], made absolute */
extern const struct value_type type_words;      /* no field: another parser reads them */
extern const struct value_type type_interface;  /* char[INTERFACE_NAME_BYTES] */

extern const struct value_type type_own_address;  /* struct ip_address */
extern const struct value_type type_host_address; /* struct ip_address */
extern const struct value_type type_host_names;   /* char[HTTP_HOSTS_BYTES] */

extern const struct value_type type_destinations;    /* struct linux_prefixes */
extern const struct value_type type_transport_ports; /* struct linux_ports */

/* Writes the key's field of `draft`. The error gives the cause and what is allowed. */
bool key_parse(const struct key *key, const char *text, void *draft, struct error *error);
/* Writes the field as text, or nothing if it is not in effect. False if its type has no writer. */
bool key_write(const struct key *key, const void *draft, FILE *out);
/* Says what is allowed, as "a rate from 1K to 12.8T", and returns `text`. */
const char *key_describe(const struct key *key, char text[DESCRIPTION_BYTES]);
bool value_is_off(const char *text);
/* As "pci:"; empty for DEVICE_NONE. */
const char *device_prefix(enum device_kind kind);

/* Reads "3" or "3-5", within min and max. */
bool range_parse(const char *text, uint64_t min, uint64_t max, uint64_t *first, uint64_t *last,
                 struct error *error);
/* A name is safe as a file's name, in a table and in a list. */
bool name_check(const char *text, struct error *error);
/* The first takes any six bytes, and the second only a host's address. */
bool mac_parse_any(const char *text, struct mac *mac, struct error *error);
bool mac_parse(const char *text, struct mac *mac, struct error *error);
/* Reads the address that makes up the first `length` bytes of `text`. */
bool ip_parse(const char *text, size_t length, struct ip_address *address, struct error *error);
bool prefix_parse(const char *text, struct ip_prefix *prefix, struct error *error);
bool scoped_address_parse(const char *text, struct scoped_address *scoped, struct error *error);

#define SCOPED_TEXT_BYTES (IP_TEXT_BYTES + NAME_BYTES)

const char *scoped_address_format(const struct scoped_address *scoped,
                                  char text[SCOPED_TEXT_BYTES]);

/* False for the network and broadcast addresses of an IPv4 subnet. */
bool ip_is_host_of(const struct ip_prefix *subnet, const struct ip_address *address);

static inline bool ip_needs_interface(const struct ip_address *address)
{
    return address->family == IP_V6 && ip_is_link_local(address);
}
