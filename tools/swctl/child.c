#include "tools/swctl/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/protocol/call.h"
#include "control/protocol/files.h"
#include "control/protocol/process_lock.h"
#include "control/protocol/system_time.h"

#define START_PATIENCE_S 60
#define LOG_TAIL_BYTES 1000

/* These return 0 or an error number, as posix_spawn does. */

static int detach(posix_spawn_file_actions_t *actions, posix_spawnattr_t *attributes, int log_fd)
{
    sigset_t none;
    sigset_t all;

    sigemptyset(&none);
    sigfillset(&all);
    if (posix_spawn_file_actions_adddup2(actions, log_fd, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(actions, log_fd, STDERR_FILENO) ||
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1) ||
        posix_spawn_file_actions_addchdir_np(actions, "/") ||
        posix_spawnattr_setsigmask(attributes, &none) ||
        posix_spawnattr_setsigdefault(attributes, &all))
        return ENOMEM;
    return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                    POSIX_SPAWN_SETSIGDEF);
}

static int spawn(pid_t *pid, const char *program, const char *socket, int log_fd)
{
    char *const words[] = {(char *)program, "--socket", (char *)socket, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int cause = posix_spawn_file_actions_init(&actions);

    if (cause)
        return cause;
    cause = posix_spawnattr_init(&attributes);
    if (!cause) {
        cause = detach(&actions, &attributes, log_fd);
        if (!cause)
            cause = posix_spawn(pid, program, &actions, &attributes, words, environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* It is left unreaped, so that its pid stays ours. */
static bool has_ended(const struct child *child)
{
    siginfo_t info = {0};

    return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static bool await_answer(const struct child *child, struct error *error)
{
    const char *title = child->daemon->title;
    uint64_t deadline_ms = monotonic_ms() + START_PATIENCE_S * UINT64_C(1000);

    /* The lock first: until the child has it, the socket may be anyone's. */
    while (process_find(child->daemon).pid != child->pid || !call_is_answered(child->daemon)) {
        if (has_ended(child))
            return FAIL(error, STATUS_SYSTEM, "%s did not start", title);
        if (monotonic_ms() > deadline_ms)
            return FAIL(error, STATUS_SYSTEM, "%s did not start within %d s", title,
                        START_PATIENCE_S);
        if (*child->was_interrupted || !pause_briefly())
            return FAIL(error, STATUS_SYSTEM, "interrupted while %s was starting", title);
    }
    return true;
}

bool child_start(struct child *child, const char *program, const char *socket, struct error *error)
{
    int log_fd = file_open_own(child->daemon->log, O_WRONLY | O_CREAT | O_APPEND, error);
    pid_t pid = 0;

    if (log_fd < 0)
        return false;
    child->log_start = lseek(log_fd, 0, SEEK_END);

    /* A service that runs swctl is not ready just because the child is. */
    (void)unsetenv("NOTIFY_SOCKET");

    /* Our caller may ignore SIGCHLD, and then a child would be reaped behind our back. */
    int cause = signal(SIGCHLD, SIG_DFL) == SIG_ERR ? errno : spawn(&pid, program, socket, log_fd);

    close(log_fd);
    if (cause)
        return FAIL(error, STATUS_SYSTEM, "cannot run %s: %s", program, strerror(cause));
    child->pid = pid;
    return await_answer(child, error);
}

static void append_log_tail(const struct child *child, struct error *cause)
{
    char tail[LOG_TAIL_BYTES];
    struct error ignored;
    int fd = file_open_own(child->daemon->log, O_RDONLY, &ignored);

    if (fd < 0)
        return;

    off_t start = lseek(fd, 0, SEEK_END) - LOG_TAIL_BYTES;
    ssize_t length =
        pread(fd, tail, sizeof(tail), start > child->log_start ? start : child->log_start);

    close(fd);
    while (length > 0 && tail[length - 1] == '\n')
        length--;
    if (length > 0)
        error_append(cause, ", having written:\n%.*s", (int)length, tail);
}

void child_undo(struct child *child, struct error *cause)
{
    struct error ignored;
    int status = 0;

    if (!child->pid)
        return;

    /* Until it holds its lock it has made nothing, and needs no chance to clear up. */
    bool holds_lock = process_find(child->daemon).pid == child->pid;

    if (holds_lock)
        (void)process_stop(child->daemon, NULL, &ignored);

    bool ended_unaided = has_ended(child);

    if (!ended_unaided)
        (void)kill(child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        ;
    child->pid = 0;
    if (status == 0 || (!ended_unaided && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
        return;
    if (WIFSIGNALED(status))
        error_append(cause, "; %s was ended by a signal (%s)", child->daemon->program,
                     strsignal(WTERMSIG(status)));
    else
        error_append(cause, "; %s exited with status %d", child->daemon->program,
                     WEXITSTATUS(status));
    append_log_tail(child, cause);
}
