#include "control/protocol/daemon.h"

#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include <event2/event.h>

#include "control/protocol/process_lock.h"
#include "control/protocol/server.h"
#include "control/protocol/supervisor.h"

/* A process that has just been killed holds its lock until its memory has been given back. */
#define LOCK_PATIENCE_MS 1000

#define CONFIG_OPTION_HELP \
    "  --config CONF  start from this file, unless a running configuration is stored\n"

static const int stop_signals[] = {SIGTERM, SIGINT};
#define STOP_SIGNAL_COUNT (sizeof(stop_signals) / sizeof(stop_signals[0]))

struct daemon {
    struct switch_paths paths;
    const struct daemon_paths *own;
    const char *first_config;
    void *context;
    struct process_lock lock;
    struct event_base *events;
    struct event *signals[STOP_SIGNAL_COUNT];
};

struct options {
    bool takes_config;
    const char *socket;
    const char *config;
    bool wants_help;
    bool wants_version;
};

static bool parse_options(int argc, char **argv, struct options *options, struct error *error)
{
    static const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"socket", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };

    for (;;) {
        const char *word = optind < argc ? argv[optind] : NULL;
        int option = getopt_long(argc, argv, "+:h", known + !options->takes_config, NULL);

        if (option == 's')
            options->socket = optarg;
        else if (option == 'c')
            options->config = optarg;
        else if (option == 'h')
            options->wants_help = true;
        else if (option == 'V')
            options->wants_version = true;
        else if (option == ':')
            return FAIL(error, STATUS_BAD_INPUT, "%s needs a path", word);
        else if (option == -1 && optind >= argc)
            return true;
        else
            return FAIL(error, STATUS_BAD_INPUT,
                        "unknown argument '%s'; there are %s--socket PATH, --help and --version",
                        option == -1 ? argv[optind] : word,
                        options->takes_config ? "--config CONF, " : "");
    }
}

static bool print_information(const struct daemon_program *program, const char *name,
                              const struct options *options, struct error *error)
{
    if (options->wants_help)
        printf("usage: %s [--socket PATH]%s\n\n%s\n"
               "It stays in the foreground, logs to standard error, and stops on SIGTERM or "
               "SIGINT.\n`swctl up` runs it in the background.\n\n" SOCKET_OPTION_HELP
               "%s  --help         print this\n"
               "  --version      print the version\n",
               name, options->takes_config ? " [--config CONF]" : "", program->about,
               options->takes_config ? CONFIG_OPTION_HELP : "");
    else
        printf("%s %s\n", name, SLUICE_VERSION);
    return fflush(stdout) == 0 || FAIL(error, STATUS_SYSTEM, "cannot write to standard output");
}

static void on_stop_signal(evutil_socket_t signal_number, short what, void *events)
{
    (void)what;
    daemon_log("stopping on %s", signal_number == SIGINT ? "SIGINT" : "SIGTERM");
    (void)event_base_loopbreak(events);
}

static bool make_event_loop(struct daemon *daemon, struct error *error)
{
    struct event_config *config = event_config_new();

    /* A request can take seconds, and a timeout that is set after it must not count them. */
    if (config && event_config_set_flag(config, EVENT_BASE_FLAG_NO_CACHE_TIME) == 0)
        daemon->events = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    if (!daemon->events || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
        signal(SIGXFSZ, SIG_IGN) == SIG_ERR)
        return FAIL(error, STATUS_SYSTEM, "cannot make an event loop");
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++) {
        daemon->signals[i] =
            evsignal_new(daemon->events, stop_signals[i], on_stop_signal, daemon->events);
        if (!daemon->signals[i] || event_add(daemon->signals[i], NULL) != 0)
            return FAIL(error, STATUS_SYSTEM, "cannot catch signals");
    }
    return true;
}

static bool run(const struct daemon_program *program, const struct options *options,
                struct error *error)
{
    struct daemon daemon = {.first_config = options->config, .context = program->context};

    daemon.own = program->role == DAEMON_CONTROL ? &daemon.paths.control : &daemon.paths.dataplane;

    bool done = switch_paths_resolve(&daemon.paths, options->socket, error) &&
                switch_paths_prepare(&daemon.paths, error) && make_event_loop(&daemon, error) &&
                process_lock_take(&daemon.lock, daemon.own->lock, daemon.own->title,
                                  LOCK_PATIENCE_MS, error) &&
                program->run(&daemon, error);

    process_lock_release(&daemon.lock);
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        if (daemon.signals[i])
            event_free(daemon.signals[i]);
    if (daemon.events)
        event_base_free(daemon.events);
    libevent_global_shutdown();
    return done;
}

bool daemon_run(const struct daemon_program *program, const char *socket, struct error *error)
{
    return run(program, &(struct options){.socket = socket}, error);
}

int daemon_main(const struct daemon_program *program, int argc, char **argv)
{
    const char *name = program->role == DAEMON_CONTROL ? CONTROL_PROGRAM : DATAPLANE_PROGRAM;
    struct options options = {.takes_config = program->role == DAEMON_CONTROL};
    struct error error;

    if (parse_options(argc, argv, &options, &error) &&
        (options.wants_help || options.wants_version
             ? print_information(program, name, &options, &error)
             : run(program, &options, &error)))
        return STATUS_OK;
    (void)fprintf(stderr, "%s: %s\n", name, error.message);
    return error.status;
}

const struct switch_paths *daemon_switch(const struct daemon *daemon)
{
    return &daemon->paths;
}

void *daemon_context(const struct daemon *daemon)
{
    return daemon->context;
}

const char *daemon_first_config(const struct daemon *daemon)
{
    return daemon->first_config;
}

struct event_base *daemon_events(const struct daemon *daemon)
{
    return daemon->events;
}

bool daemon_serve(struct daemon *daemon, struct request_table requests, struct error *error)
{
    struct server *server =
        server_open(daemon->events, daemon->own->socket, requests, SERVER_LIMITS, error);

    if (!server)
        return false;
    daemon_log("%s %s is listening on %s", daemon->own->program, SLUICE_VERSION,
               daemon->own->socket);
    if (!supervisor_notify_ready(error))
        daemon_log("%s", error->message);

    int outcome = event_base_dispatch(daemon->events);

    server_close(server);
    return outcome == 0 || FAIL(error, STATUS_SYSTEM, "the event loop failed");
}

void daemon_log(const char *format, ...)
{
    char line[2 * ERROR_MESSAGE_BYTES];
    char moment[sizeof("1970-01-01T00:00:00Z")] = "";
    time_t now = time(NULL);
    struct tm fields;
    va_list arguments;

    if (gmtime_r(&now, &fields))
        (void)strftime(moment, sizeof(moment), "%FT%TZ", &fields);
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s %s\n", moment, line);
}
