/* What the steps of config_compile share. It lasts for one call. */
#pragma once

#include "control/config/presets.h"
#include "control/config/store.h"
#include "pipeline/buffer/layout.h"

/* Something that the user wrote: a key, a whole section, or with neither the file. */
struct place {
    const struct section *section;
    const struct entry *entry;
};

/* A connected subnet, with its host bits cleared. */
struct subnet {
    struct ip_prefix network;
    uint32_t address; /* an index into the parameters' addresses */
};

struct named_pool {
    struct pool_params params;
    int index; /* in the parameters; -1 while no priority reaches it */
};

struct compiler {
    const struct config *config;
    enum mode mode;
    bool is_live;
    bool reads_no_files;
    struct p4_bundle kept;
    struct config *preset; /* what `qos` stands for */
    const struct profile *profile;
    struct switch_params *params;
    struct buffer_layout layout;
    const struct warning_sink *warnings; /* may be NULL */
    unsigned warning_count;
    struct error *error;

    struct device_params *devices; /* one for each port */
    struct named_pool pools[MAX_NAMED_POOLS + MAX_POOLS];
    unsigned pool_count;
    struct subnet *subnets; /* in order; equal ones follow each other */
    uint32_t subnet_count;
    struct subnet *outer_subnets; /* in order, less those inside another */
    uint32_t outer_subnet_count;
    struct subnet *own_addresses;                   /* in order, each at full length */
    uint16_t first_address[VLAN_COUNT + MAX_PORTS]; /* of each interface; the rest follow it */
};

/* The steps, in order. Each returns false with the error written. */
bool compile_mode(struct compiler *compiler);
bool compile_ports(struct compiler *compiler);
bool compile_lanes(struct compiler *compiler);
bool compile_watchdog(struct compiler *compiler);
bool compile_slowdown(struct compiler *compiler);
bool compile_devices(struct compiler *compiler, struct live_params *live);
bool compile_export(struct compiler *compiler, struct live_params *live);
bool compile_host_interfaces(struct compiler *compiler, struct live_params *live);
bool compile_priorities(struct compiler *compiler);
bool compile_buffer(struct compiler *compiler);
bool compile_layout(struct compiler *compiler);
bool compile_interfaces(struct compiler *compiler);
bool compile_static_macs(struct compiler *compiler);
bool compile_neighbors(struct compiler *compiler);
bool compile_routes(struct compiler *compiler);
bool compile_acls(struct compiler *compiler);
bool compile_program(struct compiler *compiler);
bool compile_lane_maps(struct compiler *compiler);
bool compile_lids(struct compiler *compiler);
bool compile_managed(struct compiler *compiler, struct live_params *live);
void advise_on_buffer(struct compiler *compiler);
void advise_on_watchdog(struct compiler *compiler);
void advise_on_links(struct compiler *compiler);

/* For a switch or a fabric. Clear `subnet` whatever the outcome. */
bool compile_subnet(struct compiler *compiler, struct subnet_params *subnet);

/* As config_compile, but leaves out the P4 program, whose files may be gone. */
struct switch_params *compile_without_files(const struct config *config, struct error *error);

/* Zeroes the draft, and applies the schema's defaults. */
bool draft_start(struct compiler *compiler, enum section_kind kind, void *draft, size_t size);
/* Applies the keys of `section`, which may be NULL. */
bool draft_apply(struct compiler *compiler, const struct section *section, void *draft);
/* Applies the preset's section of this name, and then the user's. */
bool draft_apply_named(struct compiler *compiler, enum section_kind kind, const char *name,
                       void *draft);
/* Starts and fills in the draft of [switch], and chooses the profile. */
bool draft_switch(struct compiler *compiler, struct switch_draft *draft);
/* Likewise for the watchdog of one port, or with "" of those that have no section. */
bool draft_watchdog(struct compiler *compiler, const char *port, struct watchdog_draft *draft);
bool load_preset(struct compiler *compiler, enum qos_id qos);
bool require_keys(struct compiler *compiler, const struct section *section);

struct match_list;

/* Adds the matches of a rule, if they are no more than `room`. */
bool compile_acl_matches(struct compiler *compiler, const struct section *section,
                         const struct acl_draft *draft, uint32_t room, struct match_list *matches);

/* Multiplies a time by the switch's slowdown. */
void compiler_stretch(const struct compiler *compiler, uint64_t *duration_ps);

/* Works out an InfiniBand port's link from the rest of its draft. */
void settle_link(const struct section *section, bool is_live, struct port_draft *draft);

bool device_is_interface(const struct device_params *device);

/* Zeroed, and never NULL unless it failed. */
void *compiler_allocate(struct compiler *compiler, size_t count, size_t size);
/* Says which ports there are if `name` is not one. */
bool compiler_find_port(struct compiler *compiler, const char *name, struct place place,
                        uint16_t *port);
bool compiler_add_addresses(struct compiler *compiler, const struct address_list *list,
                            uint16_t interface);
/* The interface on which a neighbor or next hop is reached. */
bool compiler_find_interface(struct compiler *compiler, const struct scoped_address *scoped,
                             struct place place, uint16_t *interface);
/* The connected subnet that is exactly this one, or NULL. */
const struct subnet *compiler_find_subnet(const struct compiler *compiler,
                                          const struct ip_prefix *network);

static inline const struct section *port_section(const struct compiler *compiler, uint16_t port)
{
    return compiler->config->lists[SECTION_PORT].items[port];
}

/* The user's section "PORT NAME", or NULL. */
const struct section *find_port_override(const struct compiler *compiler, enum section_kind kind,
                                         uint16_t port, const char *name);

/* The key in the section, or no place if either is absent. */
struct place place_of_key(const struct section *section, const char *key);
/* The user's key that decides for this queue, group or lane of a port, or no place. */
struct place place_of_class_key(const struct compiler *compiler, enum section_kind kind,
                                uint16_t port, unsigned number, const char *key);
struct place place_of_lane_buffer(const struct compiler *compiler, uint16_t port, unsigned lane);
struct place place_of_switch_key(const struct compiler *compiler, const char *key);
struct place place_of_priority_key(const struct compiler *compiler, unsigned priority,
                                   const char *key);
/* Of two things that disagree, the one said last is likelier to be the mistake. */
struct place place_later(struct place a, struct place b);

static inline struct place place_or(struct place first, struct place second)
{
    return first.section ? first : second;
}

#define PLACE_TEXT_BYTES 1024

/* "leaf.ini:12", or "setting 'queue 3 alpha=2'". It lasts to the end of the block. */
#define PLACE(compiler, place) place_format(compiler, place, (char[PLACE_TEXT_BYTES]){""})
const char *place_format(const struct compiler *compiler, struct place place,
                         char text[PLACE_TEXT_BYTES]);

/* Both put the place first. */
#define REFUSE_AT(compiler, place, ...)                              \
    (error_format((compiler)->error, STATUS_BAD_INPUT, __VA_ARGS__), \
     locate_error(compiler, place), error_false())
__attribute__((format(printf, 3, 4))) void warn_at(struct compiler *compiler, struct place place,
                                                   const char *format, ...);
void locate_error(struct compiler *compiler, struct place place);

/* The name of a section such as [queue 3]. It lasts to the end of the block. */
#define CLASS_NAME(number) integer_format(number, (char[UNIT_TEXT_BYTES]){""})
#define SIZE(bytes) size_format(bytes, (char[UNIT_TEXT_BYTES]){""})
