#include "base/startup.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

void startup_prepare(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR); // takes the lowest free number
}
