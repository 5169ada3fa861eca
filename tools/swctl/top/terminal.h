/* The terminal on standard output and input, while `swctl top` has the whole of it. */
#pragma once

#include <stdbool.h>
#include <termios.h>

struct terminal {
    bool is_taken;
    bool has_keys; /* standard input is a terminal, and `usual` its settings */
    struct termios usual;
};

/* Whether standard output is a terminal that can be drawn on. */
bool terminal_is_there(void);

/* Each does nothing if it is so already. */
void terminal_take(struct terminal *terminal);
void terminal_restore(struct terminal *terminal);

void terminal_measure(unsigned *width, unsigned *height);
