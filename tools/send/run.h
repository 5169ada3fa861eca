/* The loop of `swctl send`, and when it ends. */
#pragma once

#include "tools/send/attachment.h"
#include "tools/send/ending.h"

/* For an open attachment. Fails unless it has done what was asked, however it ends. */
bool send_run(struct attachment *attachment, enum ending *ending, struct error *error);
