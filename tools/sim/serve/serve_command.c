/* `swctl fabric serve`: a child loads the fabric, leaves the terminal, and says when it is ready.
 */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/config/text.h"
#include "control/protocol/files.h"
#include "control/protocol/process_lock.h"
#include "tools/sim/files.h"
#include "tools/sim/printed_warnings.h"
#include "tools/sim/serve/serve.h"
#include "tools/sim/serve/service.h"
#include "tools/sim/words.h"

#define TURN_PATIENCE_MS 60000
#define NEWS_FD (STDERR_FILENO + 1)

struct launch {
    const char *path;
    const char **settings;
    size_t setting_count;
    const char *socket;
    bool wants_help;

    struct switch_paths paths;
    struct service service;
    bool has_told; /* the parent, through NEWS_FD, how the start went */
};

static void print_help(void)
{
    puts("Usage: swctl fabric serve FILE [OPTION]...\n"
         "\n"
         "Holds the fabric of FILE open in the background, until 'swctl down'. Its jobs run at\n"
         "once, or with manager = external, when a subnet manager has brought the subnet up.\n"
         "'swctl ib exec' runs opensm and the diagnostic tools on it.\n"
         "\n"
         "  --set SETTING  override FILE, as in --set 'fabric manager=external'; "
         "repeatable\n" SOCKET_OPTION_HELP "  -h, --help     show this help\n"
         "\n"
         "Example:\n"
         "  swctl fabric serve conf/fabric/opensm.ini");
}

static bool parse(struct launch *launch, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"set", required_argument, NULL, 'S'},
        {"socket", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int at = optind, option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;
         at = optind) {
        if (option == 'S')
            launch->settings[launch->setting_count++] = optarg;
        else if (option == 's')
            launch->socket = optarg;
        else if (option == 'h')
            launch->wants_help = true;
        else
            return option_refuse(option, argv[optind > at ? optind - 1 : at], error);
    }
    launch->path = argv[optind];
    if (launch->wants_help)
        return true;
    if (optind + 1 < argc)
        return REFUSE(error, "unexpected '%s' after the file '%s'", EXCERPT(argv[optind + 1]),
                      launch->path);
    return launch->path || REFUSE(error, "the fabric's file is missing");
}

static bool tell_parent(struct launch *launch, const struct error *outcome)
{
    bool is_told = file_write_all(NEWS_FD, outcome, sizeof(*outcome));

    close(NEWS_FD);
    launch->has_told = true;
    return is_told;
}

static bool leave_terminal(const struct launch *launch, struct error *error)
{
    int log = file_open_own(launch->paths.control.log, O_WRONLY | O_CREAT | O_APPEND, error);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool has_left =
        log >= 0 &&
        ((nothing >= 0 && setsid() >= 0 && chdir("/") == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
          dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0) ||
         FAIL(error, STATUS_SYSTEM, "cannot go into the background: %s", strerror(errno)));

    if (log >= 0)
        close(log);
    if (nothing >= 0)
        close(nothing);
    return has_left;
}

/* The loop's first event, and so after the socket is open. */
static void on_listening(evutil_socket_t fd, short what, void *context)
{
    struct launch *launch = context;

    (void)fd, (void)what;
    if (!tell_parent(launch, &(struct error){.status = STATUS_OK})) {
        (void)raise(SIGTERM); /* whoever asked for it has given up */
        return;
    }
    service_run_managers(&launch->service);
    service_review(&launch->service);
}

/* Also in Ethernet, where it stays empty: it is how swctl knows what a dead process was. */
static bool make_folder(const struct launch *launch, struct error *error)
{
    const char *folder = launch->paths.tool_folder;

    return folder_remove_own(folder, error) &&
           (mkdir(folder, S_IRWXU) == 0 || file_failed(error, "make", folder));
}

static bool serve(struct daemon *daemon, struct error *error)
{
    struct launch *launch = daemon_context(daemon);
    struct service *service = &launch->service;
    struct event_base *events = daemon_events(daemon);
    bool is_served = service_start(service, events, error) && make_folder(launch, error) &&
                     (event_base_once(events, -1, EV_TIMEOUT, on_listening, launch, NULL) == 0 ||
                      FAIL_NO_MEMORY(error)) &&
                     leave_terminal(launch, error) &&
                     daemon_serve(daemon, service_requests(service), error);

    service_stop(service);
    (void)folder_remove_own(service->folder, &(struct error){0}); /* `swctl down` tries again */
    return is_served;
}

static bool load(struct launch *launch, struct error *error)
{
    struct service *service = &launch->service;
    struct fabric_spec *spec = fabric_spec_load(launch->path, launch->settings,
                                                launch->setting_count, &printed_warnings, error);

    if (!spec || !held_open(&service->held, spec, &printed_warnings, error))
        return false;
    service->folder = launch->paths.tool_folder;
    service->path = realpath(launch->path, NULL);
    if (!service->path)
        service->path = strdup(launch->path); /* a pipe has no real path */
    return service->path || FAIL_NO_MEMORY(error);
}

/* The file is read first, as it may be named by one of the caller's descriptors. */
static int run_child(struct launch *launch, int news_fd)
{
    const struct daemon_program program = {DAEMON_CONTROL, .run = serve, .context = launch};
    struct error error = {0};
    bool is_loaded = load(launch, &error);
    sigset_t none;

    sigemptyset(&none);
    if (dup2(news_fd, NEWS_FD) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) != 0)
        return STATUS_SYSTEM;
    closefrom(NEWS_FD + 1);
    (void)unsetenv("NOTIFY_SOCKET");

    bool is_served = is_loaded && daemon_run(&program, launch->paths.control.socket, &error);

    if (!is_served && launch->has_told)
        daemon_log("%s", error.message);
    else if (!is_served)
        (void)tell_parent(launch, &error);
    held_close(&launch->service.held);
    free(launch->service.path);
    return is_served ? STATUS_OK : (int)error.status;
}

static bool hear_from(pid_t child, int news_fd, struct error *error)
{
    int status = 0;
    /* It is less than PIPE_BUF, and so comes whole. */
    ssize_t length = TEMP_FAILURE_RETRY(read(news_fd, error, sizeof(*error)));

    if (length == sizeof(*error) && error->status == STATUS_OK)
        return true;
    (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return length != sizeof(*error) &&
           FAIL(error, STATUS_SYSTEM, "the fabric's process ended as it was starting (%s)",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "with no reason given");
}

static bool start_child(struct launch *launch, struct error *error)
{
    int news[2];

    if (pipe(news) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot make a pipe: %s", strerror(errno));

    pid_t child = fork();

    if (!child) {
        close(news[0]);
        exit(run_child(launch, news[1]));
    }
    if (child < 0)
        error_format(error, STATUS_SYSTEM, "cannot start a process: %s", strerror(errno));
    close(news[1]);

    bool is_ready = child > 0 && hear_from(child, news[0], error);

    close(news[0]);
    return is_ready;
}

static bool check_vacant(const struct switch_paths *paths, struct error *error)
{
    enum process_state control = process_find(&paths->control).state;

    return (control != PROCESS_ALIVE && control != PROCESS_UNKNOWN &&
            process_find(&paths->dataplane).state != PROCESS_ALIVE) ||
           FAIL(error, STATUS_SYSTEM,
                "a fabric or a switch is already running at %s; `swctl down` stops it, and "
                "--socket PATH names another",
                paths->control.socket);
}

static bool start(struct launch *launch, struct error *error)
{
    struct switch_paths *paths = &launch->paths;
    struct process_lock turn = {0};
    bool is_up = switch_paths_resolve(paths, launch->socket, error) &&
                 switch_paths_prepare(paths, error) &&
                 process_lock_take(&turn, paths->lifecycle_lock,
                                   "another `swctl fabric serve`, `swctl up` or `swctl down`",
                                   TURN_PATIENCE_MS, error) &&
                 check_vacant(paths, error) && start_child(launch, error);

    process_lock_release(&turn);
    return is_up;
}

bool fabric_serve_command(int argc, char **argv, struct error *error)
{
    struct launch launch = {.settings = calloc(argc, sizeof(char *))};
    bool done = (launch.settings || FAIL_NO_MEMORY(error)) && parse(&launch, argc, argv, error);

    if (!done)
        error_append(error, "; see 'swctl fabric serve --help'");
    else if (launch.wants_help)
        print_help();
    else
        done = start(&launch, error);
    free(launch.settings);
    return done;
}
