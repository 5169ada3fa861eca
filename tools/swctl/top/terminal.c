#include "tools/swctl/top/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The alternate screen, with no cursor; and back. */
#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[m\033[?25h\033[?1049l"

#define USUAL_WIDTH 80
#define USUAL_HEIGHT 24

bool terminal_is_there(void)
{
    const char *kind = getenv("TERM");

    return isatty(STDOUT_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0;
}

void terminal_take(struct terminal *terminal)
{
    if (terminal->is_taken)
        return;
    /* From the background, this stops us until the settings are ours to read. */
    terminal->has_keys =
        tcdrain(STDIN_FILENO) == 0 && tcgetattr(STDIN_FILENO, &terminal->usual) == 0;

    struct termios keys = terminal->usual;

    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    terminal->has_keys = terminal->has_keys && tcsetattr(STDIN_FILENO, TCSANOW, &keys) == 0;
    terminal->is_taken = true;
    fputs(ENTER, stdout);
}

void terminal_restore(struct terminal *terminal)
{
    if (!terminal->is_taken)
        return;
    /* These fail only for a terminal that has gone. */
    fputs(LEAVE, stdout);
    (void)fflush(stdout);
    if (terminal->has_keys)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &terminal->usual);
    terminal->is_taken = false;
}

void terminal_measure(unsigned *width, unsigned *height)
{
    struct winsize size = {0};

    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    *height = size.ws_row ? size.ws_row : USUAL_HEIGHT;
}
