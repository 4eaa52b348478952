#include "netem/namespaces.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_OUTPUT = 4096, OTHER_NAMESPACE_FD = 3, CANNOT_RUN = 127 };

// A message whose only content is the descriptors of a Namespaces.
typedef struct {
    struct msghdr header;
    struct iovec content;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(Namespaces))];
} Parcel;

static struct cmsghdr *parcel_prepare(Parcel *parcel) {
    *parcel = (Parcel){.header = {.msg_iov = &parcel->content,
                                  .msg_iovlen = 1,
                                  .msg_control = parcel->control,
                                  .msg_controllen = sizeof parcel->control},
                       .content = {&parcel->byte, 1}};
    return (struct cmsghdr *)parcel->control;
}

static bool write_setting(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) > 0 && close(fd) == 0;
}

// `ip` and `tc` keep their powers in the new user namespace only if they run as its root.
static bool become_root_of_own_namespace(void) {
    char map[32];
    snprintf(map, sizeof map, "0 %u 1", geteuid());
    return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/uid_map", map);
}

static bool make_namespaces(Namespaces *made, int socket_type) {
    if (unshare(CLONE_NEWNET) != 0 && !become_root_of_own_namespace())
        return false;
    for (LinkEnd side = 0; side < SIDES; side++) {
        if (unshare(CLONE_NEWNET) != 0 ||
            (made->nets[side] = open("/proc/self/ns/net", O_RDONLY)) < 0 ||
            (made->sockets[side] = socket(AF_INET, socket_type, 0)) < 0)
            return false;
        // IPv6 would greet its neighbours, and those packets would count as the run's.
        write_setting("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    }
    return (made->user = open("/proc/self/ns/user", O_RDONLY)) >= 0;
}

// A process cannot return from a user namespace, so a child makes them. Its status is an errno.
static _Noreturn void make_and_send(int channel, int socket_type) {
    Namespaces made;
    Parcel parcel;
    if (!make_namespaces(&made, socket_type))
        _exit(errno);
    struct cmsghdr *rights = parcel_prepare(&parcel);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof made), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &made, sizeof made);
    _exit(sendmsg(channel, &parcel.header, 0) < 0 ? errno : 0);
}

// Forks, and gives each process its end of a channel between them. -1 sets errno.
static pid_t fork_with_channel(int *channel) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork();
    *channel = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid < 0)
        close(*channel);
    return pid;
}

static int exit_status(pid_t pid) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

static int receive_namespaces(int channel, pid_t maker, Namespaces *namespaces) {
    Parcel parcel;
    struct cmsghdr *rights = parcel_prepare(&parcel);
    TEMP_FAILURE_RETRY(recvmsg(channel, &parcel.header, MSG_CMSG_CLOEXEC));
    close(channel);
    int error = exit_status(maker);
    if (rights->cmsg_len != CMSG_LEN(sizeof *namespaces))
        return error ? error : EMFILE;
    memcpy(namespaces, CMSG_DATA(rights), sizeof *namespaces);
    return 0;
}

bool namespaces_open(Namespaces *namespaces, int socket_type, Failure *failure) {
    int channel;
    pid_t maker = fork_with_channel(&channel);
    if (maker == 0)
        make_and_send(channel, socket_type);
    int error = maker < 0 ? errno : receive_namespaces(channel, maker, namespaces);
    return !error ||
           refuse(failure,
                  "may not make network namespaces (%s): run as root, or allow user namespaces (on "
                  "Ubuntu, with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`)",
                  error == ENOSPC ? "the system's limit is reached" : strerror(error));
}

void namespaces_close(Namespaces *namespaces) {
    close(namespaces->user);
    for (LinkEnd side = 0; side < SIDES; side++) {
        close(namespaces->nets[side]);
        if (namespaces->sockets[side] >= 0)
            close(namespaces->sockets[side]);
    }
}

static char **split_words(Arena *arena, const char *command) {
    char **words = arena_new(arena, char *, strlen(command) / 2 + 2), *rest;
    char *text = arena_print(arena, "%s", command);
    for (size_t i = 0; (words[i] = strtok_r(i ? NULL : text, " \t\r\n", &rest)); i++)
        continue;
    return words;
}

// An ordinary user's PATH lacks the sbin folders.
static void execute(char **words) {
    char path[32];
    execvp(words[0], words);
    for (const char *const *folder = NAMES("/usr/sbin", "/sbin"); *folder; folder++) {
        snprintf(path, sizeof path, "%s/%s", *folder, words[0]);
        execv(path, words);
    }
}

static _Noreturn void enter_and_execute(const Namespaces *namespaces, LinkEnd side, char **words,
                                        int output) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    setns(namespaces->user, CLONE_NEWUSER); // fails where it is this process's own
    // Past this check, nothing can reach the host's interfaces.
    if (setns(namespaces->nets[side], CLONE_NEWNET) != 0) {
        perror("cannot enter the namespace");
        _exit(EXIT_FAILURE);
    }
    dup2(namespaces->nets[!side], OTHER_NAMESPACE_FD);
    fcntl(OTHER_NAMESPACE_FD, F_SETFD, 0);
    execute(words);
    _exit(CANNOT_RUN);
}

char *namespaces_run(Arena *arena, const Namespaces *namespaces, LinkEnd side, const char *command,
                     Failure *failure) {
    char **words = split_words(arena, command), *output = arena_new(arena, char, LONGEST_OUTPUT);
    int channel;
    pid_t pid = fork_with_channel(&channel);
    if (pid == 0)
        enter_and_execute(namespaces, side, words, channel);
    if (pid < 0) {
        fail(failure, "cannot start `%s`: %s", words[0], strerror(errno));
        return NULL;
    }
    for (ssize_t size = 0, count = 1; count > 0; size += count)
        count =
            TEMP_FAILURE_RETRY(read(channel, output + size, (size_t)(LONGEST_OUTPUT - 1 - size)));
    close(channel);
    int status = exit_status(pid);
    if (status == CANNOT_RUN)
        refuse(failure, "cannot find `%s`: install iproute2", words[0]);
    else if (status)
        fail(failure, "%s said \"%.*s\"", words[0], (int)strcspn(output, "\n"), output);
    return status ? NULL : output;
}
