/* swctl, the one front door to Sluice. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tools/swctl/capture.h"
#include "tools/swctl/command.h"

/* Or a socket could get a closed stream's number, and our output with it. Writes still fail. */
static bool hold_standard_streams(struct error *error)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return FAIL(error, STATUS_SYSTEM, "cannot open /dev/null: %s", strerror(errno));
    return true;
}

static bool run(struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;

    if (invocation->options[OPTION_VERSION]) {
        puts("swctl (Sluice) " SLUICE_VERSION);
        return true;
    }
    if (invocation->options[OPTION_HELP])
        return print_command_help(command, error);
    if ((!command || command->options & TAKES(SOCKET)) &&
        !switch_paths_resolve(&invocation->paths, invocation->options[OPTION_SOCKET], error))
        return false;
    return command ? command->run(invocation, error) : run_status(invocation, error);
}

static bool run_arguments(char **arguments, struct error *error)
{
    struct invocation invocation;

    if (is_extcap_call(arguments))
        return run_extcap(arguments, error);
    return invocation_parse(&invocation, arguments, error) && run(&invocation, error);
}

static bool flush_output(struct error *error)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL(error, STATUS_SYSTEM, "cannot write the output: %s", strerror(errno));
    return true;
}

int main(int argc, char **argv)
{
    struct error error;

    if (hold_standard_streams(&error) && run_arguments(argv + (argc > 0), &error) &&
        flush_output(&error))
        return STATUS_OK;
    (void)fflush(stdout); /* so that the error comes last */
    fprintf(stderr, "swctl: %s\n", error.message);
    return error.status;
}
