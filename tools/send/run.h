/* The loop of `swctl send`, and when it ends. */
#pragma once

#include "tools/send/attachment.h"

enum ending {
    ENDED_DONE,
    ENDED_BY_TIMEOUT,
    ENDED_BY_INTERRUPT,
    ENDED_BY_ERROR,
};

/* For an open attachment. Fails unless it has done what was asked, however it ends. */
bool send_run(struct attachment *attachment, enum ending *ending, struct error *error);
