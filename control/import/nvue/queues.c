/* Schedulers, ECN and RED. Only what differs from Sluice's `qos` preset is written. */
#include <inttypes.h>

#include "control/import/nvue/nvue.h"

#define SCHEDULERS "schedulers"
#define MARKING "ECN and RED"
#define ROCE_STRICT_QUEUE 6

/* Fills in the profile's node for each traffic class, and says whether it has any. */
static bool list_classes(struct tree *tree, struct node *profile, struct node *classes[QUEUE_COUNT])
{
    struct node *list = node_find(tree, profile, "traffic-class");
    unsigned number;

    FOR_EACH_CHILD (child, list)
        if (node_index(tree, child, "traffic-class", 0, QUEUE_COUNT - 1, &number))
            classes[number] = child;
    return node_next(list, NULL);
}

static void read_scheduler(struct nvue *nvue, size_t port)
{
    static const char *const modes[] = {"dwrr", "strict", NULL};
    struct profile_choice choice = nvue_profile(nvue, port, "egress-scheduler");
    struct node *classes[QUEUE_COUNT] = {0};
    bool has_list = list_classes(&nvue->tree, choice.profile, classes);
    bool adds_to_roce = nvue->roce != ROCE_OFF && choice.is_global;

    for (unsigned number = 0; number < QUEUE_COUNT; number++) {
        struct target queue =
            target_of_class(&nvue->sketch, nvue->sketch.ports[port], SKETCH_QUEUE, number);
        struct node *own = classes[number];
        /* A class that a profile leaves out gets only what the others do not use. */
        uint64_t percent = adds_to_roce ? 50 : has_list ? 0 : 12 + number % 2;
        bool has_percent =
            node_number(&nvue->tree, own, "bw-percent", 0, 100, &percent, SCHEDULERS);
        unsigned is_strict = adds_to_roce && number == ROCE_STRICT_QUEUE && !has_percent;

        (void)node_choice(&nvue->tree, own, "mode", modes, &is_strict, SCHEDULERS);
        if (adds_to_roce && !own)
            continue;
        if (is_strict)
            target_put(queue, node_setter(own), "strict", "on");
        else
            target_put(queue, node_setter(own), "weight", "%" PRIu64, percent ?: 1);
    }
}

static void read_marking(struct tree *tree, struct node *own, struct target queue)
{
    uint64_t min_bytes = 150000;
    uint64_t max_bytes = 1500000;
    uint64_t percent = 100;
    bool marks = true;
    bool drops = false;

    (void)node_number(tree, own, "min-threshold", 0, MAX_BUFFER_BYTES, &min_bytes, MARKING);
    (void)node_number(tree, own, "max-threshold", 0, MAX_BUFFER_BYTES, &max_bytes, MARKING);
    (void)node_number(tree, own, "probability", 0, 100, &percent, MARKING);
    (void)node_flag(tree, own, "ecn", &marks, MARKING);
    (void)node_flag(tree, own, "red", &drops, MARKING);
    node_judge(own, IMPORT_APPLIED, MARKING);
    if (marks)
        target_put_ramp(queue, node_setter(own), false, min_bytes, max_bytes, percent);
    else
        target_put(queue, node_setter(own), "ecn", "off");
    if (drops)
        target_put_ramp(queue, node_setter(own), true, min_bytes, max_bytes, percent);
}

static void read_congestion_control(struct nvue *nvue, size_t port)
{
    struct profile_choice choice = nvue_profile(nvue, port, "congestion-control");
    struct node *classes[QUEUE_COUNT] = {0};
    bool has_list = list_classes(&nvue->tree, choice.profile, classes);

    for (unsigned number = 0; number < QUEUE_COUNT; number++) {
        struct target queue =
            target_of_class(&nvue->sketch, nvue->sketch.ports[port], SKETCH_QUEUE, number);
        bool preset_marks =
            nvue->roce != ROCE_OFF && (number == 3 || (number == 0 && nvue->roce != ROCE_LOSSY));

        if (classes[number])
            read_marking(&nvue->tree, classes[number], queue);
        else if (preset_marks && !choice.is_global)
            target_put(queue, node_setter(choice.binding), "ecn", "off");
        else if (nvue->roce == ROCE_OFF && number == 0 && choice.is_global && !has_list)
            target_put(queue, NULL, "ecn", "on");
    }
}

void nvue_read_queues(struct nvue *nvue)
{
    for (size_t port = 0; port < nvue->sketch.port_count && !nvue->sketch.failed; port++) {
        read_scheduler(nvue, port);
        read_congestion_control(nvue, port);
    }
}
