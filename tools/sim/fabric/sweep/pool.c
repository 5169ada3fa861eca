#include "tools/sim/fabric/sweep/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/sim/fabric/sweep/record.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/progress.h"

#define WAKE_NS 250000000 /* for the progress line, and an interrupt just before the wait */

struct task {
    struct sweep *sweep;
    uint32_t run;
    pid_t pid;      /* while it runs */
    int descriptor; /* likewise: a file in memory, for its record or its error */

    /* From its end until those before it have been taken. Text is far smaller than JSON. */
    char *output;
    int wait_status;
};

struct pool {
    struct task *tasks;
    size_t task_count;
    size_t started_count;
    size_t taken_count;
    unsigned running_count;
    unsigned process_count;
    uint64_t allowed_bytes; /* to the tasks that are running */
    uint64_t available_bytes;
};

static uint64_t allowance_of(const struct task *task)
{
    return run_allowance_bytes(&task->sweep->runs[task->run]);
}

__attribute__((noreturn)) static void be_child(const struct task *task, pid_t parent)
{
    FILE *out = fdopen(task->descriptor, "w");
    struct error error;

    if (!out || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(STATUS_SYSTEM);
    /* A terminal has one line for progress, which is the parent's. */
    if (isatty(STDERR_FILENO) && dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO) < 0)
        _exit(STATUS_SYSTEM);
    if (record_make(&task->sweep->plan, task->run, out, &error))
        _exit(STATUS_OK);
    if (ftruncate(task->descriptor, 0) == 0 && lseek(task->descriptor, 0, SEEK_SET) == 0)
        (void)file_write_all(task->descriptor, error.message, strlen(error.message));
    _exit(STATUS_SYSTEM);
}

static bool has_room(const struct pool *pool)
{
    if (pool->started_count == pool->task_count || pool->running_count == pool->process_count)
        return false;
    return !pool->running_count ||
           pool->allowed_bytes + allowance_of(&pool->tasks[pool->started_count]) <=
               pool->available_bytes;
}

static bool start_next(struct pool *pool, struct error *error)
{
    struct task *task = &pool->tasks[pool->started_count];
    pid_t parent = getpid();

    task->descriptor = memfd_create("sweep", MFD_CLOEXEC);

    pid_t pid = task->descriptor < 0 ? -1 : fork();

    if (pid == 0)
        be_child(task, parent);
    if (pid < 0) {
        error_format(error, STATUS_SYSTEM, "cannot start a run: %s; try fewer --jobs",
                     strerror(errno));
        if (task->descriptor >= 0)
            close(task->descriptor);
        return false;
    }
    task->pid = pid;
    pool->started_count++;
    pool->running_count++;
    pool->allowed_bytes += allowance_of(task);
    return true;
}

static bool collect(struct pool *pool, struct task *task, struct error *error)
{
    off_t bytes = lseek(task->descriptor, 0, SEEK_END);

    task->output = bytes < 0 ? NULL : calloc((size_t)bytes + 1, 1);

    bool is_read = (task->output && pread(task->descriptor, task->output, bytes, 0) == bytes) ||
                   file_failed(error, "read", "a run's result");

    close(task->descriptor);
    task->pid = 0;
    pool->running_count--;
    pool->allowed_bytes -= allowance_of(task);
    return is_read;
}

static bool reap(struct pool *pool, struct error *error)
{
    for (size_t index = pool->taken_count; index < pool->started_count; index++) {
        struct task *task = &pool->tasks[index];
        pid_t ended = task->pid ? waitpid(task->pid, &task->wait_status, WNOHANG) : 0;

        if (ended < 0)
            return file_failed(error, "wait for", "a run");
        if (ended && !collect(pool, task, error))
            return false;
    }
    return true;
}

static json_t *record_of(const struct task *task)
{
    int status = task->wait_status;
    struct error failure;
    uint32_t run;

    if (WIFSIGNALED(status)) {
        error_format(&failure, STATUS_SYSTEM, "its process was ended by signal %d (%s)%s",
                     WTERMSIG(status), strsignal(WTERMSIG(status)),
                     WTERMSIG(status) == SIGKILL ? ", as when memory runs out" : "");
        return record_of_error(failure.message);
    }
    if (WEXITSTATUS(status) != STATUS_OK)
        return record_of_error(task->output[0] ? task->output : "its process failed");

    json_t *record = json_loads(task->output, 0, NULL);

    if (!record || record_identify(task->sweep, record, &run, &failure))
        return record;
    json_decref(record);
    return record_of_error("a file that it reads changed during the sweep");
}

static bool take_ended(struct pool *pool, struct error *error)
{
    while (pool->taken_count < pool->started_count && pool->tasks[pool->taken_count].output) {
        struct task *task = &pool->tasks[pool->taken_count++];
        json_t *record = record_of(task);

        free(task->output);
        task->output = NULL;
        if (!(record ? sweep_take(task->sweep, record, error) : FAIL_NO_MEMORY(error)))
            return false;
    }
    return true;
}

static bool run_all(struct pool *pool, const sigset_t *child_signal, struct error *error)
{
    struct progress progress = progress_start();
    bool is_sound = true;

    while (is_sound && pool->taken_count < pool->task_count) {
        while (is_sound && has_room(pool))
            is_sound = start_next(pool, error);
        if (progress_is_due(&progress))
            progress_show(&progress, "%zu of %zu runs done, %u running",
                          pool->started_count - pool->running_count, pool->task_count,
                          pool->running_count);
        (void)sigtimedwait(child_signal, NULL, &(struct timespec){.tv_nsec = WAKE_NS});
        is_sound =
            is_sound && reap(pool, error) && interrupt_check(error) && take_ended(pool, error);
    }
    progress_erase(&progress);
    return is_sound;
}

static void end_all(struct pool *pool)
{
    for (size_t index = pool->taken_count; index < pool->started_count; index++) {
        struct task *task = &pool->tasks[index];

        if (task->pid && kill(task->pid, SIGKILL) == 0)
            (void)waitpid(task->pid, NULL, 0);
        if (task->pid)
            close(task->descriptor);
        free(task->output);
    }
}

static unsigned cpu_count(void)
{
    cpu_set_t cpus;
    long count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus)
                                                                : sysconf(_SC_NPROCESSORS_ONLN);

    return count < 1 ? 1 : count > MAX_PROCESSES ? MAX_PROCESSES : (unsigned)count;
}

bool pool_run(struct sweep *sweeps, size_t sweep_count, unsigned process_count, struct error *error)
{
    struct pool pool = {.process_count = process_count ?: cpu_count(),
                        .available_bytes = network_available_bytes()};
    sigset_t child_signal, earlier;

    for (size_t index = 0; index < sweep_count; index++)
        pool.task_count += sweeps[index].plan.run_count;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    /* If it was inherited as ignored, children would leave no status. */
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR || sigprocmask(SIG_BLOCK, &child_signal, &earlier) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot handle signals: %s", strerror(errno));
    pool.tasks = calloc(pool.task_count + 1, sizeof(*pool.tasks));
    for (size_t index = 0, at = 0; pool.tasks && index < sweep_count; index++)
        for (uint32_t run = 0; run < sweeps[index].plan.run_count; run++)
            pool.tasks[at++] = (struct task){&sweeps[index], .run = run};

    bool has_run = pool.tasks ? run_all(&pool, &child_signal, error) : FAIL_NO_MEMORY(error);

    end_all(&pool);
    free(pool.tasks);
    (void)sigprocmask(SIG_SETMASK, &earlier, NULL);
    return has_run;
}
