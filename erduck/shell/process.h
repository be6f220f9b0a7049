// The worker process and the channel to it, for POSIX and for Windows. The worker exits when its input closes.
// It is `$ERDUCK_PYTHON -P -m erduck.shell.worker` or, without that variable, `erduck --worker` from the PATH.
// No query can choose the program.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define LARGEST_TRANSFER (1 << 30)

#ifdef _WIN32
#include <wchar.h>
#include <windows.h>

static SRWLOCK mutex = SRWLOCK_INIT;
static HANDLE worker, requests, replies;

static void lock(void) { AcquireSRWLockExclusive(&mutex); }
static void unlock(void) { ReleaseSRWLockExclusive(&mutex); }
static void pause_briefly(void) { Sleep(10); }

static void stop_worker(void) {
    if (requests) CloseHandle(requests);
    if (replies) CloseHandle(replies);
    if (worker) TerminateProcess(worker, 1), CloseHandle(worker);
    worker = requests = replies = NULL;
}

static bool has_worker_ended(void) { return worker && WaitForSingleObject(worker, 0) == WAIT_OBJECT_0; }

static bool start_worker(void) {
    static wchar_t command[32768];
    const wchar_t *python = _wgetenv(L"ERDUCK_PYTHON");
    if (python) swprintf(command, 32768, L"\"%ls\" -P -m erduck.shell.worker", python);
    else wcscpy(command, L"erduck --worker");
    STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION process;
    startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    if (CreatePipe(&startup.hStdInput, &requests, NULL, 1 << 20) &&
        CreatePipe(&replies, &startup.hStdOutput, NULL, 1 << 20) &&
        SetHandleInformation(startup.hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
        SetHandleInformation(startup.hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
        CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &process)) {
        CloseHandle(process.hThread);
        worker = process.hProcess;
    }
    if (startup.hStdInput) CloseHandle(startup.hStdInput);
    if (startup.hStdOutput) CloseHandle(startup.hStdOutput);
    return worker != NULL;
}

static int64_t transfer_some(bool sending, char *bytes, uint32_t count) {
    DWORD done = 0;
    BOOL ok = sending ? WriteFile(requests, bytes, count, &done, NULL) : ReadFile(replies, bytes, count, &done, NULL);
    return ok ? done : 0;
}

#else
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pid_t worker;
static int channel = -1;  // a socket, since writing to a dead worker's pipe would kill the shell with SIGPIPE

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
static void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }

static void stop_worker(void) {
    if (channel >= 0) close(channel);
    if (worker && waitpid(worker, NULL, WNOHANG) == 0) kill(worker, SIGKILL), waitpid(worker, NULL, 0);
    worker = 0, channel = -1;
}

static bool has_worker_ended(void) { return worker && waitpid(worker, NULL, WNOHANG) == worker; }

static bool start_worker(void) {
    char *in_python[] = {getenv("ERDUCK_PYTHON"), "-P", "-m", "erduck.shell.worker", NULL};
    char *on_path[] = {"erduck", "--worker", NULL};
    char **command = in_python[0] ? in_python : on_path;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) return false;
    for (int i = 0; i < 2; i++) fcntl(ends[i], F_SETFD, FD_CLOEXEC);
#ifdef SO_NOSIGPIPE
    setsockopt(ends[0], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
    if (posix_spawnp(&worker, command[0], &actions, NULL, command, environ)) worker = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    channel = ends[0];
    return worker != 0;
}

static int64_t transfer_some(bool sending, char *bytes, uint32_t count) {
    ssize_t done;
    do done = sending ? send(channel, bytes, count, MSG_NOSIGNAL) : recv(channel, bytes, count, 0);
    while (done < 0 && errno == EINTR);
    return done;
}
#endif

static bool transfer(bool sending, void *bytes, uint64_t count) {
    for (uint64_t done = 0; done < count;) {
        uint64_t left = count - done;
        int64_t step = transfer_some(sending, (char *)bytes + done, left < LARGEST_TRANSFER ? left : LARGEST_TRANSFER);
        if (step <= 0) return false;
        done += step;
    }
    return true;
}
