/*
 * Usage: chain [forks]
 * Two threads go back and forth between two tiny functions, and now and then sleep and touch a new
 * page. With `forks`, one of them has short-lived children do that. It prints where the head of a
 * thread's list is, from the thread pointer, and the bounds of the two functions.
 */
#include "tests/workloads/chain.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern const char __start_first[], __stop_first[], __start_second[], __stop_second[];

static __thread struct link *volatile head;
static __thread volatile unsigned sink;

__attribute__((noinline, section("first"))) static void spin_first(void)
{
    for (unsigned i = 0; i < 200; i++)
        sink += i;
}

__attribute__((noinline, section("second"))) static void spin_second(void)
{
    for (unsigned i = 0; i < 200; i++)
        sink ^= i;
}

void chain_sleep(void);
__attribute__((noinline)) void chain_sleep(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 300 * 1000}, NULL);
}

static void touch_new_page(void)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)page = 1;
    munmap(page, 1);
}

static void push(uint64_t value)
{
    struct link *link = malloc(sizeof *link);
    *(volatile struct link *)link = (struct link){head, value};
    head = link;
}

static void work(void)
{
    volatile uint64_t *doing = &head->value;
    for (int i = 0; i < 1500; i++) {
        *doing = IN_FIRST;
        spin_first();
        *doing = IN_SECOND;
        spin_second();
    }
    *doing = SLEEPING;
    chain_sleep();
    *doing = TOUCHING;
    touch_new_page();
}

static pthread_barrier_t have_lists;

static void make_list(void)
{
    for (uint64_t value = 1; value < CHAIN_LENGTH; value++)
        push(value);
    push(SLEEPING);
    pthread_barrier_wait(&have_lists);
}

static void *work_for_ever(void *unused)
{
    make_list();
    for (;;)
        work();
    return unused;
}

int main(int count, char **arguments)
{
    (void)arguments;
    pthread_t thread;
    pthread_barrier_init(&have_lists, NULL, 2);
    pthread_create(&thread, NULL, work_for_ever, NULL);
    make_list();
    printf("%lx %p %p %p %p ready\n", (uintptr_t)&head - (uintptr_t)__builtin_thread_pointer(),
           __start_first, __stop_first, __start_second, __stop_second);
    fflush(stdout);
    for (;;) {
        if (count == 1) {
            work();
        } else if (fork() == 0) {
            for (int i = 0; i < 5; i++)
                work();
            _exit(0);
        } else {
            wait(NULL);
        }
    }
}
