#include "tools/sim/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static atomic_int caught;

static void note_signal(int number)
{
    caught = number;
}

/* A signal that we were started ignoring, as under nohup, stays ignored. */
static bool handle(int number, void (*handler)(int))
{
    struct sigaction action;

    if (sigaction(number, NULL, &action) != 0)
        return false;
    if (action.sa_handler == SIG_IGN)
        return true;
    action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(number, &action, NULL) == 0;
}

bool interrupt_catch(struct error *error)
{
    if (handle(SIGINT, note_signal) && handle(SIGTERM, note_signal) &&
        handle(SIGHUP, note_signal) && handle(SIGPIPE, SIG_IGN) && handle(SIGXFSZ, SIG_IGN))
        return true;
    return FAIL(error, STATUS_SYSTEM, "cannot handle signals: %s", strerror(errno));
}

void interrupt_request(void)
{
    caught = SIGTERM;
}

bool interrupt_check(struct error *error)
{
    return !caught || FAIL(error, STATUS_SYSTEM, "interrupted");
}

void interrupt_deliver(void)
{
    if (caught && handle(caught, SIG_DFL))
        (void)raise(caught);
}
