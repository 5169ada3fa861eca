/* Wireshark's extcap interface: each port of the running switch is an interface "sluice-PORT". */
#include <string.h>

#include "control/events/frame_filter.h"
#include "control/events/port_list.h"
#include "control/protocol/client.h"
#include "control/view/view.h"
#include "tools/swctl/capture.h"

#define PREFIX "sluice-"

/* Its value, whether that follows '=' or stands alone; empty if it has none; NULL if absent. */
static const char *option(char *const *arguments, const char *name)
{
    size_t length = strlen(name);

    for (; *arguments; arguments++) {
        if (strcmp(*arguments, name) == 0)
            return arguments[1] ? arguments[1] : "";
        if (strncmp(*arguments, name, length) == 0 && (*arguments)[length] == '=')
            return *arguments + length + 1;
    }
    return NULL;
}

bool is_extcap_call(char *const *arguments)
{
    return arguments[0] && arguments[0][0] == '-' &&
           (option(arguments, "--extcap-interfaces") || option(arguments, "--extcap-interface"));
}

static bool list_interfaces(void *context, const json_t *page, struct error *error)
{
    const char *name;
    json_t *port;

    (void)context;
    (void)error;
    puts("interface {value=" PREFIX ALL_PORTS "}{display=Sluice: every port}");
    json_object_foreach (json_object_get(page, "ports"), name, port)
        printf("interface {value=" PREFIX "%s}{display=Sluice: %s}\n", name, name);
    return true;
}

static bool note_mode(void *is_infiniband, const json_t *page, struct error *error)
{
    (void)error;
    *(bool *)is_infiniband = view_page_mode(page) == MODE_INFINIBAND;
    return true;
}

static void print_settings(void)
{
    puts("arg {number=0}{call=--direction}{display=Direction}{type=selector}\n"
         "value {arg=0}{value=both}{display=Both}{default=true}\n"
         "value {arg=0}{value=in}{display=Received}\n"
         "value {arg=0}{value=out}{display=Sent}\n"
         "arg {number=1}{call=--snap}{display=Bytes of each packet}{type=integer}"
         "{range=1,65000}{default=65000}");
}

/* Wireshark takes any output for the reason that a filter is bad. */
static bool describe(const struct switch_paths *paths, char *const *arguments, struct error *error)
{
    const char *text = option(arguments, "--extcap-capture-filter");
    bool is_infiniband = false;

    if (!client_show(paths, "ports", &(struct page_sink){note_mode, &is_infiniband}, error))
        return false;
    if (option(arguments, "--extcap-dlts")) {
        puts(is_infiniband ? "dlt {number=197}{name=ERF}{display=InfiniBand}"
                           : "dlt {number=1}{name=EN10MB}{display=Ethernet}");
        return true;
    }

    struct frame_filter *filter = frame_filter_compile(text ? text : "", is_infiniband, error);

    if (!filter)
        puts(error->message);
    frame_filter_free(filter);
    return true;
}

bool run_extcap(char **arguments, struct error *error)
{
    const char *interface = option(arguments, "--extcap-interface");
    struct switch_paths paths;

    if (!switch_paths_resolve(&paths, NULL, error))
        return false;
    if (!interface) {
        puts("extcap {version=" SLUICE_VERSION "}");
        /* With no switch there are no interfaces, which is no failure. */
        (void)client_show(&paths, "ports", &(struct page_sink){list_interfaces, NULL}, error);
        return true;
    }
    if (strncmp(interface, PREFIX, strlen(PREFIX)) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "the interface '%.100s' is not " PREFIX "PORT",
                    interface);
    if (option(arguments, "--extcap-config")) {
        print_settings();
        return true;
    }
    if (!option(arguments, "--capture"))
        return describe(&paths, arguments, error);

    const struct capture_order order = {
        .ports = interface + strlen(PREFIX),
        .direction = option(arguments, "--direction"),
        .filter = option(arguments, "--extcap-capture-filter"),
        .snap = option(arguments, "--snap"),
        .path = option(arguments, "--fifo"),
        .is_quiet = true,
    };

    return order.path ? capture_run(&paths, &order, error)
                      : FAIL(error, STATUS_BAD_INPUT, "--capture needs --fifo PATH");
}
