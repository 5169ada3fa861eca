/* PFC, link pause and the watchdog. */
#include <inttypes.h>

#include "control/import/nvue/nvue.h"

#define PAUSES "PFC and link pause"
#define WATCHDOG "the PFC watchdog"
#define ROCE_PRIORITY 3

static bool roce_is_lossless(const struct nvue *nvue)
{
    return nvue->roce == ROCE_LOSSLESS || nvue->roce == ROCE_SINGLE_POOL;
}

static bool has_pauses(struct tree *tree, struct node *profile)
{
    bool obeys = true;
    bool sends = true;
    struct node *rx = node_flag(tree, profile, "rx", &obeys, PAUSES);
    struct node *tx = node_flag(tree, profile, "tx", &sends, PAUSES);

    if (obeys != sends)
        node_judge(obeys ? tx : rx, IMPORT_UNSUPPORTED,
                   "a port both sends and obeys pauses, or does neither");
    return obeys || sends;
}

/* The profile of a port that has link pause, or NULL. */
static struct node *link_pause_of(struct nvue *nvue, size_t port)
{
    struct node *profile = nvue_profile(nvue, port, "link-pause").profile;

    return profile && has_pauses(&nvue->tree, profile) ? profile : NULL;
}

static uint8_t priorities_of(struct nvue *nvue, size_t port)
{
    struct profile_choice choice = nvue_profile(nvue, port, "pfc");
    uint8_t listed = node_classes(&nvue->tree, choice.profile, "switch-priority", PAUSES);

    if (!has_pauses(&nvue->tree, choice.profile) || link_pause_of(nvue, port))
        return 0;
    return listed || !roce_is_lossless(nvue) ? listed : 1U << ROCE_PRIORITY;
}

/* Each lossless priority has a group to itself, since a pause stops all that share one. */
static void put_priorities(struct nvue *nvue)
{
    unsigned spare = 1;

    while (spare < GROUP_COUNT && nvue->lossless >> spare & 1)
        spare++;
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        bool is_lossless = nvue->lossless >> priority & 1;

        nvue->group_of[priority] = (uint8_t)(!is_lossless ? 0 : priority ?: spare % GROUP_COUNT);
        if (is_lossless != (roce_is_lossless(nvue) && priority == ROCE_PRIORITY))
            target_put(target_of_class(&nvue->sketch, NULL, SKETCH_PRIORITY, priority), NULL, "pfc",
                       "%s", is_lossless ? "on" : "off");
    }
}

/* xon-threshold is how far under xoff-threshold the sender resumes. */
static void put_headroom(struct nvue *nvue, struct sketch_interface *port, struct node *profile,
                         uint8_t priorities)
{
    struct tree *tree = &nvue->tree;
    uint64_t size_bytes = 0;
    uint64_t xoff_bytes = 0;
    uint64_t xon_bytes = 0;
    struct node *size =
        node_number(tree, profile, "port-buffer", 1, MAX_BUFFER_BYTES, &size_bytes, PAUSES);
    struct node *xoff =
        node_number(tree, profile, "xoff-threshold", 0, MAX_BUFFER_BYTES, &xoff_bytes, PAUSES);
    struct node *xon =
        node_number(tree, profile, "xon-threshold", 0, MAX_BUFFER_BYTES, &xon_bytes, PAUSES);

    if (!xoff)
        node_judge(xon, IMPORT_UNSUPPORTED, "it needs an xoff-threshold to count down from");
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        struct target group =
            target_of_class(&nvue->sketch, port, SKETCH_GROUP, nvue->group_of[priority]);

        if (!(priorities >> priority & 1))
            continue;
        if (size)
            target_put_size(group, size->setter, "headroom", size_bytes);
        if (xoff)
            target_put_size(group, xoff->setter, "xoff_threshold", xoff_bytes);
        if (xoff && xon && xon_bytes < xoff_bytes)
            target_put_size(group, xon->setter, "xon_threshold", xoff_bytes - xon_bytes);
    }
}

static void read_port(struct nvue *nvue, size_t index, uint8_t own)
{
    struct sketch_interface *port = nvue->sketch.ports[index];
    struct target target = target_of_interface(&nvue->sketch, port);
    struct profile_choice pfc = nvue_profile(nvue, index, "pfc");
    struct node *pause = link_pause_of(nvue, index);
    struct node *profile = pause ?: pfc.profile;
    uint64_t cable_m = roce_is_lossless(nvue) ? 100 : 10;

    if (pause || (nvue->lossless && !own))
        target_put(target, node_setter(profile), "flow_control", "%s", pause ? "pause" : "off");
    if (!pause && !own) {
        node_judge_all(profile, IMPORT_IGNORED, "the profile pauses no priority");
        return;
    }
    if (!pause && own != nvue->lossless) {
        struct node *culprit = pfc.binding ?: node_find(&nvue->tree, profile, "switch-priority");

        node_judge_all(culprit, IMPORT_UNSUPPORTED, ONE_PFC_SET);
        if (!culprit)
            sketch_warn(&nvue->sketch, port->name, ONE_PFC_SET);
    }
    (void)node_number(&nvue->tree, nvue->qos, "roce cable-length", 1, 100000, &cable_m, PAUSES);
    (void)node_number(&nvue->tree, profile, "cable-length", 1, 100000, &cable_m, PAUSES);
    target_put(target, node_setter(profile), "cable", "%" PRIu64 "m", cable_m);
    put_headroom(nvue, port, profile, pause ? UINT8_MAX : nvue->lossless);
}

/* A storm is so many polls in a row with the queue paused, and one without a pause ends it. */
static void read_watchdog(struct nvue *nvue)
{
    struct tree *tree = &nvue->tree;
    struct node *global = node_find(tree, nvue->qos, "pfc-watchdog");
    uint64_t poll_ms = 100;
    uint64_t polls = 3;

    for (size_t index = 0; index < nvue->sketch.port_count; index++) {
        struct target target = {&nvue->sketch, nvue->sketch.ports[index], SKETCH_WATCHDOG,
                                NO_CLASS};
        struct node *own = node_find(tree, nvue->port_nodes[index], "qos pfc-watchdog");
        bool is_on = own;

        (void)node_state(tree, own, &is_on, WATCHDOG);
        node_judge(own, is_on ? IMPORT_APPLIED : IMPORT_IGNORED, is_on ? WATCHDOG : SUPERSEDED);
        if (!is_on)
            continue;
        (void)node_number(tree, global, "polling-interval", 1, 60000, &poll_ms, WATCHDOG);
        (void)node_number(tree, global, "robustness", 1, 1000, &polls, WATCHDOG);
        target_put(target, node_setter(own), "detect", "%" PRIu64 "ms", polls * poll_ms);
        target_put(target, node_setter(own), "restore", "%" PRIu64 "ms", poll_ms);
    }
    node_judge_all(node_find(tree, global, "polling-interval"), IMPORT_IGNORED,
                   "no port has the watchdog");
    node_judge_all(node_find(tree, global, "robustness"), IMPORT_IGNORED,
                   "no port has the watchdog");
}

void nvue_read_flow_control(struct nvue *nvue)
{
    struct sketch *sketch = &nvue->sketch;
    struct class_map *sets = sketch_allocate(sketch, sketch->port_count * sizeof(*sets));

    if (!sets)
        return;
    for (size_t port = 0; port < sketch->port_count; port++) {
        sets[port].to[0] = priorities_of(nvue, port);
        sets[port].is_given = sets[port].to[0];
    }
    nvue->lossless = sketch_commonest_map(sketch, sets).to[0];
    put_priorities(nvue);
    for (size_t port = 0; port < sketch->port_count; port++)
        read_port(nvue, port, sets[port].to[0]);
    read_watchdog(nvue);
}
