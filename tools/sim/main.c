/* sluice-sim runs the pipeline in virtual time. Users reach it through swctl, so it signs as that.
 */
#include <stdio.h>
#include <string.h>

#include "tools/sim/files.h"
#include "tools/sim/gen/command.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/replay/command.h"
#include "tools/sim/trace/request.h"

static bool run(int argc, char **argv, struct error *error)
{
    const char *name = argc < 2 ? "" : argv[1];
    bool (*command)(int, char **, struct error *) = strcmp(name, "replay") == 0  ? replay_command
                                                    : strcmp(name, "gen") == 0   ? gen_command
                                                    : strcmp(name, "trace") == 0 ? trace_command
                                                                                 : NULL;

    if (!command)
        return FAIL(error, STATUS_BAD_INPUT,
                    "sluice-sim is not meant to be run directly; see 'swctl replay --help'");
    if (!command(argc - 1, argv + 1, error))
        return false;
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           file_failed(error, "write to", "standard output");
}

int main(int argc, char **argv)
{
    struct error error = {.status = STATUS_OK};
    bool done = run(argc, argv, &error);

    if (!done) {
        (void)fflush(stdout); /* so that the cause comes last, where both streams go to one log */
        fprintf(stderr, "swctl: %s\n", error.message);
    }
    interrupt_deliver();
    return done ? STATUS_OK : (int)error.status;
}
