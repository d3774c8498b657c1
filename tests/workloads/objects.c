/* `objects SCENE` works on files, sockets and locks in known ways, in the current directory. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static char bytes[4096];

static long must(long result)
{
    if (result < 0) {
        perror("objects");
        exit(1);
    }
    return result;
}

static int create(const char *path)
{
    return (int)must(open(path, O_CREAT | O_WRONLY, 0600));
}

static void write_times(int fd, size_t size, int times)
{
    for (int i = 0; i < times; i++)
        must(write(fd, bytes, size));
}

/* Each file gets the descriptor of the one before, and most likely its memory and inode too. */
static void files(void)
{
    for (int round = 0; round < 100; round++) {
        for (size_t i = 0; i < 2; i++) {
            const char *name = i ? "two" : "one";
            int fd = create(name);
            write_times(fd, 10 + i, 3);
            if (read(fd, bytes, 1) >= 0 || errno != EBADF)
                abort();
            close(fd);
            must(unlink(name));
        }
    }
    int fd = create("before");
    write_times(fd, 5, 2);
    must(rename("before", "after"));
    write_times(fd, 7, 2);
    write_times(create("a\033[2Jb\n"), 13, 1);
    for (int i = 0; i < 9; i++)
        if (access("./missing", F_OK) == 0)
            abort();
    int ends[2];
    must(pipe(ends));
    write_times(ends[1], 17, 1);
    must(eventfd_write((int)must(eventfd(0, 0)), 1));
}

static int listen_at(void *address, socklen_t size)
{
    int listener = (int)must(socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0));
    must(bind(listener, address, size));
    must(getsockname(listener, address, &size));
    must(listen(listener, 8));
    return listener;
}

/* The server takes 20 ms over each of five connections. */
static void converse(int listener, const void *address, socklen_t size)
{
    pid_t server = (pid_t)must(fork());
    for (int i = 0; i < 5; i++) {
        int fd;
        if (server) {
            fd = (int)must(socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0));
            must(connect(fd, address, size));
            write_times(fd, 3, 1);
            must(read(fd, bytes, sizeof bytes));
        } else {
            fd = (int)must(accept(listener, NULL, NULL));
            must(read(fd, bytes, sizeof bytes));
            usleep(20000);
            write_times(fd, 100, 1);
        }
        close(fd);
    }
    if (!server)
        _exit(0);
    must(waitpid(server, NULL, 0));
}

static void sockets(void)
{
    struct sockaddr_in tcp = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    converse(listen_at(&tcp, sizeof tcp), &tcp, sizeof tcp);
    struct sockaddr_un local = {.sun_family = AF_UNIX, .sun_path = "door"};
    converse(listen_at(&local, sizeof local), &local, sizeof local);

    struct sockaddr_in udp = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int receiver = (int)must(socket(AF_INET, SOCK_DGRAM, 0));
    must(bind(receiver, (void *)&udp, sizeof udp));
    must(getsockname(receiver, (void *)&udp, &(socklen_t){sizeof udp}));
    must(sendto((int)must(socket(AF_INET, SOCK_DGRAM, 0)), bytes, 23, 0, (void *)&udp, sizeof udp));
    fprintf(stderr, "%d %d\n", ntohs(tcp.sin_port), ntohs(udp.sin_port));
}

static void container(void)
{
    must(unshare(CLONE_NEWNS));
    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    must(mkdir("root", 0700));
    must(mkdir("root/data", 0700));
    must(mount("none", "root/data", "tmpfs", 0, NULL));
    must(chroot("root"));
    must(chdir("/data"));
    must(mkdir("logs", 0700));
    write_times(create("logs/today"), 29, 1);
}

static int in_bss;
static int in_data[32] = {1};

static void wake(int *lock, int times)
{
    for (int i = 0; i < times; i++)
        must(syscall(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1));
}

static void locks(void)
{
    int on_stack = 0;
    pid_t child = (pid_t)must(fork());
    wake(&in_bss, 3);
    wake(&in_data[16], 5);
    wake(&on_stack, child ? 7 : 11);
    if (!child)
        _exit(0);
    must(waitpid(child, NULL, 0));
    fprintf(stderr, "%p (pid %d)", (void *)&on_stack, getpid());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"files", files}, {"sockets", sockets}, {"container", container}, {"locks", locks}};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
