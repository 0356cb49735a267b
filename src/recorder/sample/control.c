#include "recorder/sample/control.h"

#include "base/os/private_fds.h"
#include "recorder/process/process.h"
#include "recorder/sample/phase.h"
#include "recorder/sample/state.h"
#include "store/files/folder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is the user's alone, whatever the umask. One that anyone else could write is ignored. */
static int map_request(void *unused) {
    (void)unused;
    char path[PATH_MAX];
    int fd = *process->store.path && folder_path(path, recorder.folder, CONTROL_FILE) == 0
                 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)
                 : -1;
    if (fd < 0)
        return 0;
    struct control_request *request = NULL;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) && file_size_allowed(sizeof *request) &&
        posix_fallocate(fd, 0, sizeof *request) == 0)
        request = pages_map(sizeof *request, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    PUBLISH(sampling->request, pages_not_inherited(request, sizeof *request));
    return 0;
}

void control_poll(void) {
    if (!process_has_data())
        return;
    struct sampling_account *account = &process->store.header->sampling;
    if (!LOAD(sampling->request_sought) &&
        !__atomic_exchange_n(&sampling->request_sought, true, __ATOMIC_RELAXED)) {
        with_private_fds(map_request, NULL);
        STORE(account->listens, sampling->request != NULL);
    }
    const struct control_request *request = ACQUIRE(sampling->request);
    uint32_t serial = request ? ACQUIRE(request->serial) : 0;
    uint32_t taken = LOAD(sampling->request_taken);
    if (serial == taken || serial % 2)
        return;
    struct control_request copy = *request;
    copy.name[sizeof copy.name - 1] = 0;
    if (ACQUIRE(request->serial) != serial ||
        !__atomic_compare_exchange_n(&sampling->request_taken, &taken, serial, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        return;
    if (copy.starts)
        phase_open(copy.name, OPENER_MANUAL);
    else if (copy.time_ns >
             process->store.header->first.real_ns) /* Not a stop from before our time. */
        phase_close_any();
    PUBLISH(account->request_done, serial);
}
