/* sluice-host is a RoCE host. Users reach it through swctl, so it signs as that. */
#include <unistd.h>

#include "dataplane/clock.h"
#include "tools/host/flows.h"
#include "tools/host/port.h"
#include "tools/host/report.h"
#include "tools/host/settings.h"
#include "tools/sim/interrupt.h"

/* The report is printed also after a failure, which is then the one to tell. */
static bool play(struct host *host, struct error *error)
{
    enum ending ending = ENDED_BY_ERROR;
    struct error later;
    bool started = port_open(host, error) && flows_create(host, error);
    bool done = started && host_run(host, &ending, error);

    if (started)
        done &= host_report_print(host, ending, stdout, done ? error : &later);
    port_close(host);
    flows_free(host);
    return done;
}

static bool run(int argc, char **argv, struct error *error)
{
    struct host_options options;

    /* A host that starts again must not draw the queue pairs that its peers still have. */
    struct host host = {.options = &options,
                        .random = random_make(system_time_ns(CLOCK_REALTIME), (uint64_t)getpid())};

    if (argc < 2 || strcmp(argv[1], "host") != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "sluice-host is not meant to be run directly; see 'swctl host --help'");
    if (!host_options_parse(&options, argc - 1, argv + 1, error))
        return false;
    if (options.wants_help) {
        host_options_print_help(stdout);
        return true;
    }
    return settings_load(&options, &host.params, error) && interrupt_catch(error) &&
           play(&host, error);
}

int main(int argc, char **argv)
{
    struct error error = {.status = STATUS_OK};

    return ending_exit_status(run(argc, argv, &error), &error);
}
