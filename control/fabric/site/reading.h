/* What the steps of inventory_load share. */
#pragma once

#include "control/config/text.h"
#include "control/fabric/site/inventory.h"

/* The steps, in order. */
bool inventory_read_topology(struct inventory *inventory, struct error *error);
bool inventory_check_topology(struct inventory *inventory, struct error *error);
bool inventory_read_tables(struct inventory *inventory, const struct warning_sink *warnings,
                           struct error *error);
bool inventory_list_members(struct inventory *inventory, struct error *error);

/* Gives each line, with its comment, to `take`. Its errors get the line's place. */
bool read_site_file(const char *path, void *context,
                    bool (*take)(void *context, char *text, uint32_t line, struct error *error),
                    struct error *error);

/* `warnings` may be NULL. */
__attribute__((format(printf, 2, 3))) void site_warn(const struct warning_sink *warnings,
                                                     const char *format, ...);

/* Puts the place before the message. Returns false. */
bool blame_mention(struct mention mention, struct error *error);

enum fact_kind {
    FACT_KIND,
    FACT_NODE_GUID,
    FACT_PEER,
    FACT_WIDTH,
    FACT_SPEED,
    FACT_PORT_GUID,
    FACT_LID,
    FACT_LID_COUNT,
};

/*
 * Notes what a line says of a node or port; a value of 0 says nothing. If another line said
 * otherwise, the error names that one, and the caller adds the place of this one.
 */
bool inventory_note(struct inventory *inventory, site_end_t end, enum fact_kind kind,
                    struct fact said, struct error *error);

/* These enter a port under the GUID or LIDs that it has, and refuse those of another port. */
bool inventory_index_guid(struct inventory *inventory, site_end_t end, struct error *error);
bool inventory_index_lids(struct inventory *inventory, site_end_t end, struct error *error);

/* Steps through the ports that have LIDs. It starts from 0, and ends with 0. */
site_end_t inventory_next_addressed(const struct inventory *inventory, site_end_t end);

#define FOR_EACH_ADDRESSED(end, inventory) \
    for (site_end_t(end) = 0; ((end) = inventory_next_addressed(inventory, end));)

/* "port 3 of 'leaf1'", or for port 0 the name alone. It lasts to the end of the block. */
#define END_TEXT_BYTES (SITE_TEXT_BYTES + 16)
#define END_TEXT(inventory, end) site_end_text(inventory, end, (char[END_TEXT_BYTES]){""})
const char *site_end_text(const struct inventory *inventory, site_end_t end,
                          char text[END_TEXT_BYTES]);

/* Each steps past blanks and then what it reads, or else returns false and stays. */
bool take_text(const char **at, const char *text); /* in any case */
bool take_decimal(const char **at, uint64_t *value);
bool take_hexadecimal(const char **at, uint64_t *value); /* with or without 0x */

/* Copies what lies between two places, cut to fit. */
void copy_site_text(char text[SITE_TEXT_BYTES], const char *start, const char *end);

/* Whether it is one of the messages that the tools print among their output. */
bool is_tool_message(const char *line);
