/* Stands in for the injector: adds a byte to the file named as its socket, at each call. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int gputrace_start_agent(const char *socket_path)
{
    int file = open(socket_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0)
        return -errno;
    int result = write(file, "+", 1) == 1 ? 0 : -errno;
    close(file);
    return result;
}
