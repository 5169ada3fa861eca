/* What the two modes' warnings share. */
#pragma once

#include "control/config/compiler.h"

/* One port, or one group, queue or priority of it. */
struct subject {
    const struct compiler *compiler;
    const struct global_params *global;
    const struct port_params *port;
    uint16_t port_index;
    unsigned number;
};

/* Says whether the subject earns the warning, and if so writes it and its place. */
typedef bool advisor(const struct subject *subject, struct place *place, struct error *warning);

/* Gives one warning for all the ports that earn it, in the words of the first. */
void advise(struct compiler *compiler, advisor *earns_warning, unsigned number);
