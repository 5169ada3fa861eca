#include "control/protocol/client.h"
#include "control/protocol/process_lock.h"
#include "control/view/members.h"
#include "control/view/print.h"
#include "control/view/units.h"
#include "tools/swctl/command.h"
#include "tools/swctl/lifecycle.h"

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "?";
}

static void print_process(const char *label, long long pid)
{
    if (pid)
        printf("%-10s pid %lld", label, pid);
    else
        printf("%-10s not running", label);
}

static void print_uptime(long long seconds)
{
    if (seconds >= 86400)
        printf("%lld d ", seconds / 86400);
    printf("%lld:%02lld:%02lld", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

static void print_worker(const json_t *status, const json_t *worker)
{
    const json_t *ports = json_object_get(worker, "ports");
    char longest[UNIT_TEXT_BYTES], allowed[UNIT_TEXT_BYTES];
    json_t *name;
    size_t index;

    printf("%-10s CPU %lld, %s when idle: %s", "Worker", member_number(worker, "cpu"),
           json_is_true(json_object_get(worker, "sleeps")) ? "sleeps" : "polls",
           json_array_size(ports) ? "" : "no ports");
    json_array_foreach (ports, index, name)
        printf("%s%s", index ? ", " : "", json_is_string(name) ? json_string_value(name) : "?");
    printf("\n%-10s longest polling gap %s, %lld over %s\n", "",
           units_time((uint64_t)member_number(worker, "longest_poll_gap_ns"), longest),
           member_number(worker, "long_poll_gaps"),
           units_time((uint64_t)member_number(status, "poll_gap_ns"), allowed));
}

static void print_dataplane(const json_t *status)
{
    const json_t *ports = json_object_get(status, "ports");
    const char *separator = " ";
    const char *name;
    json_t *value;
    size_t index;

    printf(", %s hugepages\n",
           json_is_true(json_object_get(status, "hugepages")) ? "with" : "without");
    json_array_foreach (json_object_get(status, "workers"), index, value)
        print_worker(status, value);
    printf("%-10s Sluice %s, up ", "Running", text_at(status, "sluice_version"));
    print_uptime(member_number(status, "uptime_s"));
    printf("\n%-10s %lld of %lld up\n", "Ports", member_number(ports, "up"),
           member_number(ports, "total"));
    printf("%-10s", "Packets");
    json_object_foreach (json_object_get(status, "packets"), name, value) {
        printf("%s%lld %s", separator, (long long)json_integer_value(value), name);
        separator = ", ";
    }
    if (member_number(status, "faults"))
        printf("\n%-10s %lld injected; `swctl inject` lists them", "Faults",
               member_number(status, "faults"));
    if (member_number(status, "captures"))
        printf("\n%-10s %lld running", "Captures", member_number(status, "captures"));
    json_array_foreach (json_object_get(status, "timing_warnings"), index, value)
        printf("\n%-10s %s", "Warning", json_is_string(value) ? json_string_value(value) : "?");
}

static void print_fabric(const json_t *status, const json_t *fabric)
{
    bool is_up = json_is_true(json_object_get(fabric, "subnet_up"));

    printf("%-10s %s, healthy\n", "Fabric", text_at(fabric, "file"));
    printf("%-10s %s\n", "Socket", text_at(status, "socket"));
    print_process("Control", member_number(status, "control_pid"));
    printf("\n%-10s Sluice %s, up ", "Running", text_at(status, "sluice_version"));
    print_uptime(member_number(status, "uptime_s"));
    printf("\n%-10s %s: hosts %lld, switches %lld, planes %lld\n", "Nodes", text_at(fabric, "mode"),
           member_number(fabric, "hosts"), member_number(fabric, "switches"),
           member_number(fabric, "planes"));
    if (json_is_string(json_object_get(fabric, "manager"))) {
        printf("%-10s %s; the subnet is %s\n", "Manager", text_at(fabric, "manager"),
               is_up ? "up" : "not up");
        printf("%-10s %lld attached; their files are in %s\n", "Tools",
               member_number(fabric, "tools"), text_at(fabric, "folder"));
    }
    printf("%-10s %s; runs so far: %lld\n", "Jobs", text_at(fabric, "jobs"),
           member_number(fabric, "runs"));
}

static void print_lost_fabric(const json_t *status)
{
    printf("%-10s NOT HEALTHY\n", "Fabric");
    printf("%-10s %s\n", "Socket", text_at(status, "socket"));
    print_process("Control", member_number(status, "control_pid"));
    putchar('\n');
}

static void print_switch(const json_t *status)
{
    bool dataplane_answered = json_object_get(status, "name");

    printf("%-10s %s%s%s\n", "Switch", dataplane_answered ? text_at(status, "name") : "",
           dataplane_answered ? ", " : "",
           json_is_true(json_object_get(status, "healthy")) ? "healthy" : "NOT HEALTHY");
    printf("%-10s %s\n", "Socket", text_at(status, "socket"));
    print_process("Control", member_number(status, "control_pid"));
    putchar('\n');
    print_process("Dataplane", member_number(status, "dataplane_pid"));
    if (dataplane_answered)
        print_dataplane(status);
    putchar('\n');
}

static void print_status(const json_t *status, const struct switch_paths *paths)
{
    if (json_object_get(status, "fabric"))
        print_fabric(status, json_object_get(status, "fabric"));
    else if (client_has_fabric(paths))
        print_lost_fabric(status);
    else
        print_switch(status);
}

/* An unhealthy switch is both shown and an error. One at which we may not look is only an error. */
bool run_status(const struct invocation *invocation, struct error *error)
{
    json_t *status = NULL;
    bool healthy = lifecycle_status(&invocation->paths, &status, error);

    if (!status)
        return invocation->command ? false : print_command_help(NULL, error);
    if (invocation->options[OPTION_JSON])
        healthy &= view_print_json(status, stdout, error);
    else if (healthy || process_find(&invocation->paths.control).state != PROCESS_UNKNOWN)
        print_status(status, &invocation->paths);
    json_decref(status);
    return healthy;
}
