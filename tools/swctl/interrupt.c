#include "tools/swctl/interrupt.h"

#include <poll.h>
#include <signal.h>

#define NS_PER_MS 1000000L
#define MS_PER_S 1000

static sigset_t held;
static bool is_interrupted;

void interrupts_hold(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction before;

    /* These fail only for a signal that does not exist. One that nohup ignores stays ignored. */
    sigemptyset(&held);
    for (unsigned each = 0; each < sizeof(signals) / sizeof(*signals); each++)
        if (sigaction(signals[each], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaddset(&held, signals[each]);
    sigprocmask(SIG_BLOCK, &held, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

bool interrupted_within(unsigned milliseconds, int fd)
{
    const struct timespec timeout = {milliseconds / MS_PER_S, milliseconds % MS_PER_S * NS_PER_MS};

    is_interrupted = is_interrupted || poll(&(struct pollfd){.fd = fd}, 1, 0) > 0 ||
                     sigtimedwait(&held, NULL, &timeout) > 0;
    return is_interrupted;
}
