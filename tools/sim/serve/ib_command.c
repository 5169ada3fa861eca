/* `swctl ib exec`, which becomes the tool, so that signals and the exit status are the tool's. */
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/config/text.h"
#include "tools/sim/serve/client.h"
#include "tools/sim/serve/places.h"
#include "tools/sim/serve/preload.h"
#include "tools/sim/serve/serve.h"
#include "tools/sim/serve/umad_protocol.h"
#include "tools/sim/words.h"

#define LIBRARY_VARIABLE "SLUICE_UMAD2SIM"
#define LIBRARY_FILE "umad2sim/libumad2sim.so"
#define PRELOAD_SEPARATORS " :"

struct arguments {
    const char *host;
    const char *plane;
    const char *socket;
    bool wants_help;
    char **command;
};

static void print_help(void)
{
    puts("Usage: swctl ib exec [OPTION]... -- COMMAND...\n"
         "\n"
         "Runs an InfiniBand management tool, such as opensm, ibnetdiscover or perfquery, on a "
         "host\n"
         "of the fabric that 'swctl fabric serve' holds open. It first waits for jobs that are\n"
         "running. The exit status is the tool's. Needs Debian's libumad2sim0, and no root.\n"
         "\n"
         "  --host N       the host to run it on, or at a site its name; default: 0\n"
         "  --plane N      the plane, each of which is a subnet; default: 0\n" SOCKET_OPTION_HELP
         "  -h, --help     show this help\n"
         "\n"
         "Examples:\n"
         "  swctl ib exec -- opensm -o\n"
         "  swctl ib exec --host 3 -- perfquery -x");
}

static bool parse(struct arguments *arguments, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"host", required_argument, NULL, 'H'},
        {"plane", required_argument, NULL, 'P'},
        {"socket", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int at = optind, option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;
         at = optind) {
        if (option == 'H')
            arguments->host = optarg;
        else if (option == 'P')
            arguments->plane = optarg;
        else if (option == 's')
            arguments->socket = optarg;
        else if (option == 'h')
            arguments->wants_help = true;
        else
            return option_refuse(option, argv[at], error);
    }
    arguments->command = argv + optind;
    return optind < argc || arguments->wants_help || REFUSE(error, "the command is missing");
}

static const char *find_library(struct error *error)
{
    static const char *const paths[] = {"/usr/lib/" SLUICE_MULTIARCH "/" LIBRARY_FILE,
                                        "/usr/lib64/" LIBRARY_FILE, "/usr/lib/" LIBRARY_FILE,
                                        "/usr/local/lib/" LIBRARY_FILE};
    const char *named = getenv(LIBRARY_VARIABLE);

    if (named && *named) {
        if (access(named, R_OK) == 0)
            return named;
        error_format(error, STATUS_SYSTEM, "cannot read %s, which " LIBRARY_VARIABLE " names: %s",
                     named, strerror(errno));
        return NULL;
    }
    for (size_t index = 0; index < COUNT_OF(paths); index++)
        if (access(paths[index], R_OK) == 0)
            return paths[index];
    error_format(error, STATUS_SYSTEM,
                 "cannot find libumad2sim.so; `apt install libumad2sim0 opensm infiniband-diags` "
                 "brings it and the tools, and " LIBRARY_VARIABLE " can name one elsewhere");
    return NULL;
}

/* Beside the program in the build tree, and once installed, among the libraries. */
static bool find_own_preload(char path[PATH_MAX], struct error *error)
{
    static const char *const places[] = {"", "/" SLUICE_PRELOAD_FOLDER};
    char program[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", program) ? dirname(program) : ".";

    for (size_t index = 0; index < COUNT_OF(places); index++)
        if (snprintf(path, PATH_MAX, "%s%s/" PRELOAD_FILE, folder, places[index]) < PATH_MAX &&
            access(path, R_OK) == 0)
            return !strpbrk(path, PRELOAD_SEPARATORS) ||
                   FAIL(error, STATUS_SYSTEM,
                        "cannot preload %s, as its path has a space or a colon", path);
    return FAIL(error, STATUS_SYSTEM, "cannot find " PRELOAD_FILE " in %s or %s%s", folder, folder,
                places[1]);
}

/* Adds to a list whose separator is a colon. */
static bool append_to_variable(const char *name, const char *more)
{
    const char *old = getenv(name);
    char *value;

    if (asprintf(&value, "%s%s%s", old ? old : "", old && *old ? ":" : "", more) < 0)
        return false;

    bool is_set = setenv(name, value, 1) == 0;

    free(value);
    return is_set;
}

static bool set_environment(const json_t *answer, struct error *error)
{
    const char *name, *node, *rate, *folder, *library = find_library(error);
    char own_preload[PATH_MAX];
    json_int_t owner;

    if (!library || !find_own_preload(own_preload, error))
        return false;
    if (json_unpack((json_t *)answer, "{s:s, s:s, s:s, s:s, s:I}", "socket_name", &name, "node",
                    &node, "rate", &rate, "folder", &folder, "owner", &owner) != 0)
        return FAIL(error, STATUS_SYSTEM, "the fabric did not say how to attach to it");
    if (owner != getuid())
        return FAIL(error, STATUS_SYSTEM,
                    "only the fabric's owner, user %lld, may run tools on it, and you are user %u",
                    (long long)owner, getuid());
    /* OpenSM would otherwise write over the files of this machine's real one. */
    return (setenv(UMAD_NAME_VARIABLE, name, 1) == 0 && setenv("SIM_HOST", node, 1) == 0 &&
            unsetenv("IBSIM_SERVER_NAME") == 0 && setenv(FOLDER_VARIABLE, folder, 1) == 0 &&
            setenv(RATE_VARIABLE, rate, 1) == 0 && setenv("OSM_CACHE_DIR", folder, 0) == 0 &&
            setenv("OSM_TMP_DIR", folder, 0) == 0 && append_to_variable("LD_PRELOAD", library) &&
            append_to_variable("LD_PRELOAD", own_preload) &&
            append_to_variable("PATH", getenv("PATH") ? "/usr/sbin" : "/usr/bin:/usr/sbin")) ||
           FAIL_NO_MEMORY(error);
}

static bool execute(const struct arguments *arguments, struct error *error)
{
    struct switch_paths paths;

    if (!served_find(&paths, arguments->socket, error) ||
        !served_await(&paths, AWAIT_IDLE, FOR_EVER, error))
        return false;

    json_t *answer = served_ask(&paths,
                                json_pack("{s:s, s:o, s:o}", "request", "ib_attach", "host",
                                          message_text(arguments->host), "plane",
                                          message_text(arguments->plane)),
                                error);
    bool is_ready = answer && set_environment(answer, error);

    json_decref(answer);
    if (!is_ready)
        return false;
    execvp(arguments->command[0], arguments->command);
    if (errno != ENOENT)
        return FAIL(error, STATUS_SYSTEM, "cannot run %s: %s", arguments->command[0],
                    strerror(errno));
    return REFUSE(error,
                  "there is no program '%s'; Debian has the tools in opensm and infiniband-diags",
                  EXCERPT(arguments->command[0]));
}

bool ib_command(int argc, char **argv, struct error *error)
{
    const char *verb = argc < 2 ? "" : argv[1];
    struct arguments arguments = {"0", "0",
                                  .wants_help = !strcmp(verb, "--help") || !strcmp(verb, "-h")};
    bool is_understood = arguments.wants_help;

    if (strcmp(verb, "exec") == 0)
        is_understood = parse(&arguments, argc - 1, argv + 1, error);
    else if (!is_understood)
        error_format(error, STATUS_BAD_INPUT, "expected 'swctl ib exec -- COMMAND...'");
    if (!is_understood) {
        error_append(error, "; see 'swctl ib --help'");
        return false;
    }
    if (!arguments.wants_help)
        return execute(&arguments, error);
    print_help();
    return true;
}
