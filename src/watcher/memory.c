#include "watcher/memory.h"

#include "base/os/proc.h"
#include "watcher/frame_pointer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

struct memory memory_open(int32_t pid) {
    char path[PROC_PATH_SIZE];
    int fd = open(proc_path(path, pid, "/mem"), O_RDONLY | O_CLOEXEC);
    return (struct memory){fd, fd < 0 ? errno : 0};
}

void memory_close(struct memory *memory) {
    if (memory->fd >= 0)
        close(memory->fd);
    memory->fd = -1;
}

bool memory_is_gone(const struct memory *memory) {
    char byte;
    return memory->fd >= 0 && pread(memory->fd, &byte, 1, 0) == 0;
}

bool memory_read(const struct memory *memory, uint64_t address, void *to, size_t size) {
    return pread(memory->fd, to, size, (off_t)address) == (ssize_t)size;
}

bool memory_read_text(const struct memory *memory, uint64_t address, char *text, size_t size) {
    for (size_t got = 0; got < size - 1;) {
        size_t length = MIN(size - 1 - got, PAGE - (address + got) % PAGE);
        if (!memory_read(memory, address + got, text + got, length))
            return false;
        if (memchr(text + got, 0, length))
            return true;
        got += length;
    }
    text[size - 1] = 0;
    return true;
}

/* Only the pages that the walk needs are read, since what lies beyond may be a device's. */
struct stack {
    struct foreign foreign;
    struct frame_search search;
    uint64_t page; /* The address of the one that is held, or 0. */
    uint64_t words[PAGE / 8];
};

static bool peek(struct foreign *foreign, uint64_t address, uint64_t *value) {
    struct stack *stack = (struct stack *)foreign;
    uint64_t page = address / PAGE * PAGE;
    if (page != stack->page)
        stack->page = view_read(stack->search.view, page, stack->words, PAGE) ? page : 0;
    if (stack->page)
        *value = stack->words[address % PAGE / 8];
    return stack->page;
}

static uint64_t find_frame(struct foreign *foreign, uint64_t start, uint64_t stack_pointer) {
    return frame_pointer_find(&((struct stack *)foreign)->search, start, stack_pointer);
}

void memory_unwind(const struct task_call *call, struct unwinder *unwinder, struct target *target) {
    struct stack stack;
    stack.foreign = (struct foreign){peek, find_frame};
    stack.search =
        (struct frame_search){&stack.foreign, target, &(struct memory_view){.target = target}};
    stack.page = 0;
    struct machine machine = {.pc = call->pc, .foreign = &stack.foreign};
    machine.registers[STACK_REGISTER] = call->stack_pointer;
#ifdef __x86_64__ /* vfork keeps its return address in the first argument's register. */
    machine.registers[5] = call->arguments[0];
#endif
    unwind(unwinder, target, machine);
}
