/*
 * The running configuration, and the promise that the dataplane and the stored file agree with it.
 * The control process's one thread owns it.
 */
#pragma once

#include <sys/stat.h>

#include "control/config/config.h"
#include "control/kernel/follower.h"
#include "control/protocol/paths.h"
#include "p4/stage/bundle.h"

/* Hosts remember a router's MAC, and lose their packets for a while if it changes. */
struct router {
    bool exists;
    struct mac mac;
};

struct running {
    const struct switch_paths *paths;
    struct config *config; /* NULL until the first is applied */
    struct router router;  /* of `config` */
    struct exporters *exporters;
    struct management *management;

    /* The P4 program and entries of `config`. No file in it is read again until it is named again.
     */
    struct p4_bundle_writer bundle;
    bool has_stored_files; /* those of `bundle` */

    /*
     * The socket of the dataplane that is known to have `config`. A dataplane that starts again
     * makes another, and is so told from the last without being asked.
     */
    struct stat configured_socket;
    bool is_configured;

    /* Only while a routed port has a host interface. What Linux has is sent, and never stored. */
    struct event_base *events;
    struct follower *follower;
    uint64_t sent_digest; /* of the last change, so that news that alters nothing is not sent */
    uint64_t left_out;    /* of Linux's entries, for want of room */
};

/* Picks up the stored configuration, if there is one. Close it whatever the outcome. */
bool running_open(struct running *running, const struct switch_paths *paths,
                  struct event_base *events, struct error *error);
void running_close(struct running *running);

bool running_need_config(const struct running *running, struct error *error);

static inline struct p4_bundle running_bundle(const struct running *running)
{
    return p4_bundle_written(&running->bundle);
}

/*
 * Takes `config`, whose P4 files are read unless `kept` has them. After a failure all is as it was,
 * or running_reconcile will make it so.
 */
bool running_change(struct running *running, struct config *config, struct p4_bundle kept,
                    const struct warning_sink *warnings, struct error *error);

/* Likewise, for an edited copy. A derived MAC that the edit would alter is written into it. */
bool running_edit_keeping(struct running *running, struct config *config, struct p4_bundle kept,
                          const struct warning_sink *warnings, struct error *error);

/* Likewise, keeping every file that the edit does not name. */
bool running_edit(struct running *running, struct config *config,
                  const struct warning_sink *warnings, struct error *error);

/* Has the dataplane forward: by the stored configuration, or without one, by the file. */
bool running_start(struct running *running, const char *path, struct error *error);

/* Whether there is a configuration, and a dataplane that may not have it. */
bool running_is_adrift(const struct running *running);

/* Sends the configuration again, if it is adrift. */
bool running_reconcile(struct running *running, struct error *error);

/* Whether the dataplane is known to have the configuration. */
bool running_is_in_step(const struct running *running);

/* Sends the configuration, if what Linux or a subnet manager adds to it has changed. */
bool running_send_again(struct running *running, struct error *error);

/* Sends what has changed in Linux's tables. A failure is logged, and tried again later. */
void running_follow_kernel(struct running *running);
