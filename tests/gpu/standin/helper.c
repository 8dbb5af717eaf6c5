// Part of the stand-in for a GPU: its libcudadebugger.so. As recorded, that forks a helper at the first CUDA call, and
// nothing more happens if a debugger keeps that child.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int isTraced(void) {
    char status[4096] = {0};
    fread(status, 1, sizeof status - 1, fopen("/proc/self/status", "r"));
    return !strstr(status, "TracerPid:\t0\n");
}

void startHelper(void) {
    pid_t helper = fork();
    if (helper == 0) {
        if (isTraced()) pause();
        _exit(0);
    }
    waitpid(helper, NULL, 0);
}
