/* sluice-sim runs the pipeline in virtual time. Users reach it through swctl, so it signs as that.
 */
#include <stdio.h>
#include <string.h>

#include "control/config/text.h"
#include "tools/sim/fabric/command.h"
#include "tools/sim/files.h"
#include "tools/sim/gen/command.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/replay/command.h"
#include "tools/sim/serve/serve.h"
#include "tools/sim/trace/request.h"

static const struct {
    const char *name;
    bool (*run)(int argc, char **argv, struct error *error);
} commands[] = {
    {"replay", replay_command}, {"gen", gen_command}, {"trace", trace_command},
    {"fabric", fabric_command}, {"ib", ib_command},   {"check", fabric_validate_command},
};

static bool run(int argc, char **argv, struct error *error)
{
    for (size_t index = 0; argc >= 2 && index < COUNT_OF(commands); index++)
        if (strcmp(argv[1], commands[index].name) == 0)
            return commands[index].run(argc - 1, argv + 1, error) &&
                   ((fflush(stdout) == 0 && !ferror(stdout)) ||
                    file_failed(error, "write to", "standard output"));
    return FAIL(error, STATUS_BAD_INPUT,
                "sluice-sim is not meant to be run directly; see 'swctl replay --help'");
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
