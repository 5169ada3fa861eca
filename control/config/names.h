/* What follows a section's kind in its header, such as "swp1-4 3", and the sections it stands for.
 */
#pragma once

#include "control/config/values.h"

#define SECTION_NAME_BYTES SCOPED_TEXT_BYTES
#define MAX_NAME_WORDS 2
#define MAX_ACL_RULE_NUMBER 999999999
#define MAX_P4_NAME_BYTES \
    2048 /* of a table and a key together, which SECTION_NAME_BYTES leaves out */

/* Each section has one spelling of its name: "swp1 3", "fd00:1::2". */
struct name_sink {
    bool (*take)(void *context, const char *name, struct error *error);
    void *context;
};

struct name_syntax {
    bool (*expand)(const char *const *words, size_t count, const struct name_sink *sink,
                   struct error *error);
    uint8_t min_words;
    uint8_t max_words;
    bool starts_with_port;  /* when it has max_words */
    bool starts_with_range; /* so that "swp1" and "swp2" may be written as "swp1-2" */
    bool ends_with_port;
    bool ends_with_text; /* the last word is all the rest, blanks included */
};

extern const struct name_syntax named_by_nothing, named_by_ports, named_by_priorities,
    named_by_ports_and_classes, named_by_name, named_by_ports_and_pool, named_by_vlans,
    named_by_mac, named_by_address, named_by_prefix, named_by_ports_and_lanes, named_by_port_pairs,
    named_by_lids, named_by_some_ports, named_by_acl, named_by_p4_object, named_by_p4_key,
    named_by_some_name;

/*
 * Cuts the first word off *rest, or returns NULL. A list is one word, even with spaces beside its
 * commas and dashes.
 */
char *name_take_word(char **rest);

/* The number in "vlan10", or 0 if the text is not such a name. */
uint16_t vlan_of_interface_name(const char *name);
