/* The keys of [manager] and [partition NAME]. */
#include "control/config/node_list.h"
#include "control/config/schema_rows.h"

/* clang-format off */

#define MANAGER(member) FIELD(manager_draft, manager.member)

const struct key manager_keys[] = {
    {"enabled", &type_flag, FIELD(manager_draft, enabled), .fallback = "on",
     .help = "Whether it runs. A live switch whose manager is off is still managed by others."},
    {"priority", &type_integer, MANAGER(priority), .max = MAX_MANAGER_PRIORITY, .fallback = "0",
     .help = "The highest is master, and among equals the one with the lowest GUID."},
    {"start", &type_duration, MANAGER(start_ps), .max = MAX_DURATION_PS, .fallback = "0",
     .help = "In a fabric, when it starts."},
    {"stop", &type_duration, MANAGER(stop_ps), .max = MAX_DURATION_PS,
     CHOICES({"never", MANAGER_NEVER}), .fallback = "never",
     .help = "In a fabric, when it stops, without a word to the others."},
    {"routing", &type_choice, MANAGER(engine),
     CHOICES({"auto", ENGINE_AUTO}, {"min-hop", ENGINE_MIN_HOP}, {"minhop", ENGINE_MIN_HOP},
             {"up-down", ENGINE_UP_DOWN}, {"updn", ENGINE_UP_DOWN},
             {"fat-tree", ENGINE_FAT_TREE}, {"ftree", ENGINE_FAT_TREE}),
     .fallback = "auto",
     .help = "The routing engine, by its own name or by OpenSM's. `auto` is `fat-tree` on a tree, "
             "and otherwise `up-down`. Only `min-hop` can make a credit loop."},
    {"roots", &type_node_list, CHOICES({"auto", 0}), .fallback = "auto",
     .help = "The switches at the top, for `up-down`."},
    {"balance", &type_choice, MANAGER(balance),
     CHOICES({"adaptive", BALANCE_ADAPTIVE}, {"hash", BALANCE_HASH}), .fallback = "adaptive",
     .help = "On a live switch, `adaptive` lets marked packets take any of the engine's equal "
             "ports, and `hash` gives each LID one port. A fabric has this key in `[fabric]`."},
    {"sweep_interval", &type_duration, MANAGER(sweep_interval_ps), .min = PS_PER_MS,
     .max = MAX_DURATION_PS, CHOICES({"off", 0}), .fallback = "10s",
     .help = "How often the master sweeps when no trap has told it to."},
    {"poll_interval", &type_duration, MANAGER(poll_interval_ps), .min = 10 * PS_PER_US,
     .max = MAX_DURATION_PS, .fallback = "1s",
     .help = "How often a standby asks whether the master is there."},
    {"poll_retries", &type_integer, MANAGER(poll_retries), .min = 1, .max = UINT8_MAX,
     .fallback = "3",
     .help = "After so many polls in a row without an answer, a standby sets out to take over."},
    {"timeout", &type_duration, MANAGER(timeout_ps), .min = PS_PER_US, .max = 60 * PS_PER_S,
     .fallback = "250ms",
     .help = "How long a sweep waits for an answer. It tries each request four times."},
    {"sl2vl", &type_level_map, MANAGER(level_map), .fallback_note = "what each port has",
     .help = "As a port's key, for every port of the subnet. A service level that it leaves out "
             "keeps to VL n mod `vls`."},
    {"vlarb_high", &type_arbitration, LIST(manager_draft, manager.high), CHOICES({"none", 0}),
     .fallback = "none",
     .help = "Likewise. With neither table, ports keep their own."},
    {"vlarb_low", &type_arbitration, LIST(manager_draft, manager.low), CHOICES({"none", 0}),
     .fallback = "none",
     .help = "Likewise."},
    {"high_limit", &type_integer, MANAGER(high_limit), .max = HIGH_LIMIT_NONE,
     CHOICES({"unlimited", HIGH_LIMIT_NONE}), .fallback = "0",
     .help = "Likewise, if there is a table."},
};

const struct key partition_keys[] = {
    {"pkey", &type_integer, FIELD(partition_params, number), .min = 1, .max = UINT16_MAX,
     .fallback_note = "0x7fff for `default`; the others need it",
     .help = "The partition's P_Key. Its top bit is ignored."},
    {"full", &type_node_list, CHOICES({"none", 0}), .fallback = "none",
     .help = "The members that may talk to every member."},
    {"limited", &type_node_list, CHOICES({"none", 0}), .fallback = "none",
     .help = "The members that may talk only to full ones."},
};

/* clang-format on */

_Static_assert(COUNT_OF(manager_keys) == MANAGER_KEY_COUNT &&
                   COUNT_OF(partition_keys) == PARTITION_KEY_COUNT,
               "the schema knows how many there are");
