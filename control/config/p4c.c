/*
 * p4c hands its arguments to a shell, unescaped. So it is given none of the user's but the file's
 * own name, once checked, and reaches the file through a link to its directory.
 */
#include "control/config/p4c.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/config/program_file.h"
#include "control/config/text.h"

#define COMPILER "p4c-dpdk"
#define LINK_NAME "p4-source"
#define LOG_NAME "p4c.log"
#define SHELL_SPECIALS "\"$`\\"
#define TIME_LIMIT_S 600
#define POLL_US 10000
#define MAX_LOG_BYTES 1200 /* of an error's 2048 */
#define FULL_PATH_BYTES (PATH_MAX + NAME_MAX)

struct job {
    const char *path;
    const char *name; /* within the path, after its last slash */
    const char *directory;
};

static const char *in_directory(const struct job *job, const char *name, char path[FULL_PATH_BYTES])
{
    snprintf(path, FULL_PATH_BYTES, "%s/%s", job->directory, name);
    return path;
}

#define IN_DIRECTORY(job, name) in_directory(job, name, (char[FULL_PATH_BYTES]){""})

static bool make_directory(struct p4c_output *output, struct error *error)
{
    const char *parent = getenv("TMPDIR");

    if (!parent || parent[0] != '/')
        parent = "/tmp";
    snprintf(output->directory, sizeof(output->directory), "%s/sluice-p4c-XXXXXX", parent);
    if (mkdtemp(output->directory))
        return true;
    output->directory[0] = '\0';
    return FAIL(error, STATUS_SYSTEM, "cannot make a directory in %s for " COMPILER ": %s", parent,
                strerror(errno));
}

static bool furnish_directory(const struct job *job, struct error *error)
{
    char *source_directory = strndup(job->path, (size_t)(job->name - job->path));
    FILE *include = fopen(IN_DIRECTORY(job, "sluice.p4"), "we");
    bool ok = source_directory && include && fwrite(sluice_p4, sluice_p4_bytes, 1, include) == 1 &&
              symlink(source_directory, IN_DIRECTORY(job, LINK_NAME)) == 0;

    if (include && fclose(include) != 0)
        ok = false;
    free(source_directory);
    return ok ||
           FAIL(error, STATUS_SYSTEM, "cannot write in %s: %s", job->directory, strerror(errno));
}

/* Returns 0 or an errno. */
static int spawn(const struct job *job, const char *architecture, pid_t *child)
{
    char source[sizeof(LINK_NAME "/") + NAME_MAX];
    const char *arguments[] = {COMPILER, "--arch",      architecture, "-I.",
                               "-o",     P4C_SPEC_NAME, source,       NULL};
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);

    if (cause)
        return cause;
    snprintf(source, sizeof(source), LINK_NAME "/%s", job->name);
    if (posix_spawn_file_actions_addchdir_np(&actions, job->directory) ||
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, LOG_NAME,
                                         O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR) ||
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO))
        cause = ENOMEM;
    else
        cause = posix_spawnp(child, COMPILER, &actions, NULL, (char *const *)arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool await(pid_t child, int *status, struct error *error)
{
    for (unsigned waited_us = 0; waited_us / 1000000 < TIME_LIMIT_S; waited_us += POLL_US) {
        pid_t ended = waitpid(child, status, WNOHANG);

        if (ended == child)
            return true;
        if (ended < 0)
            return FAIL(error, STATUS_SYSTEM, "cannot wait for " COMPILER ": %s", strerror(errno));
        (void)usleep(POLL_US);
    }
    (void)kill(child, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(child, status, 0));
    return FAIL(error, STATUS_SYSTEM, COMPILER " was stopped after %d s", TIME_LIMIT_S);
}

/* Warnings may come first, and fill the room. */
static const char *first_error(const char *log)
{
    const char *at = strstr(log, "error");

    while (at && at > log && at[-1] != '\n')
        at--;
    return at ? at : log;
}

/* With the files under their real names, and "x.p4(12)" as "x.p4:12". */
static void append_log(const struct job *job, const char *log, struct error *error)
{
    const char *at = first_error(log);
    const char *end = at + strlen(at);

    while (end > at && end[-1] == '\n')
        end--;
    while (at < end && (strlen(error->message) < MAX_LOG_BYTES || (*at & 0xc0) == 0x80)) {
        int digits = strncmp(at, ".p4(", 4) == 0 ? (int)strspn(at + 4, DIGITS) : 0;

        if (strncmp(at, LINK_NAME "/", strlen(LINK_NAME "/")) == 0) {
            error_append(error, "%.*s", (int)(job->name - job->path), job->path);
            at += strlen(LINK_NAME "/");
        } else if (digits && at[4 + digits] == ')') {
            error_append(error, ".p4:%.*s", digits, at + 4);
            at += 4 + digits + 1;
        } else {
            error_append(error, "%c", (unsigned char)*at < ' ' && !strchr("\n\t", *at) ? '?' : *at);
            if (strlen(error->message) == sizeof(error->message) - 1)
                return;
            at++;
        }
    }
    if (at < end)
        error_append(error, " ...");
}

static bool explain_failure(const struct job *job, int status, struct error *error)
{
    size_t length;
    char *log = program_file_read(IN_DIRECTORY(job, LOG_NAME), &length, error);

    if (WIFSIGNALED(status))
        error_format(error, STATUS_BAD_INPUT, COMPILER " crashed (%s) on %s",
                     strsignal(WTERMSIG(status)), job->path);
    else
        error_format(error, STATUS_BAD_INPUT, COMPILER " refused %s", job->path);
    if (log && length) {
        error_append(error, ":\n");
        append_log(job, log, error);
    }
    free(log);
    return false;
}

static bool run(const struct job *job, const char *architecture, struct error *error)
{
    pid_t child;
    int status;
    int cause = spawn(job, architecture, &child);

    if (cause == ENOENT)
        return REFUSE(error,
                      "%s needs compiling, and " COMPILER " is not on PATH. Build p4c 1.2.4.7 or "
                      "later with its DPDK back end (https://github.com/p4lang/p4c), or name a "
                      ".spec that was made elsewhere by: " COMPILER
                      " --arch %s -I FOLDER-OF-sluice.p4 -o NAME.spec %s",
                      job->path, architecture, job->name);
    if (cause)
        return FAIL(error, STATUS_SYSTEM, "cannot run " COMPILER ": %s", strerror(cause));
    if (!await(child, &status, error))
        return false;
    return (WIFEXITED(status) && WEXITSTATUS(status) == 0) || explain_failure(job, status, error);
}

/* The compiler must be told the architecture. Where the source leaves a doubt, both are tried. */
static bool run_for_source(const struct job *job, const char *source, struct error *error)
{
    bool may_be_pna = strstr(source, "PNA_NIC") || strstr(source, "pna.p4");
    bool may_be_psa = strstr(source, "PSA_Switch") || strstr(source, "psa.p4");
    struct error second_error;

    if (may_be_pna != may_be_psa)
        return run(job, may_be_pna ? "pna" : "psa", error);
    return run(job, "psa", error) ||
           (error->status == STATUS_BAD_INPUT && run(job, "pna", &second_error));
}

bool p4c_compile(const char *path, struct p4c_output *output, struct error *error)
{
    struct job job = {path, strrchr(path, '/') + 1, output->directory};
    size_t length;

    output->directory[0] = '\0';
    if (strpbrk(job.name, SHELL_SPECIALS))
        return REFUSE(error, COMPILER " cannot take a file with any of %s in its name; rename %s",
                      SHELL_SPECIALS, path);

    char *source = program_file_read(path, &length, error);
    bool ok = source && make_directory(output, error) && furnish_directory(&job, error) &&
              run_for_source(&job, source, error);

    free(source);
    return ok;
}

void p4c_output_remove(struct p4c_output *output)
{
    DIR *directory = output->directory[0] ? opendir(output->directory) : NULL;

    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        (void)unlinkat(dirfd(directory), entry->d_name, 0);
    (void)closedir(directory);
    (void)rmdir(output->directory);
    output->directory[0] = '\0';
}
