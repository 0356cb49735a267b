#include "mpi/back/library.h"

#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <pthread.h>

struct library mpi;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void lock_tables(void) {
    pthread_mutex_lock(&lock);
    takt_adapter_own_begin();
}

void unlock_tables(void) {
    takt_adapter_own_end();
    pthread_mutex_unlock(&lock);
}

static void *find(void *scope, const char *name, bool *whole) {
    void *found = dlsym(scope, name);
    *whole &= found != NULL;
    return found;
}

#ifdef OPEN_MPI
/* Its constants are addresses of variables. The one in use is the program's copy, if it has one. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, name)                                                         \
    ((type)find(dlsym(RTLD_DEFAULT, #name) ? RTLD_DEFAULT : handle, #name, &whole))
#endif

#define FIND_FUNCTION(name) .name = (__typeof__(mpi.name))find(handle, "PMPI_" #name, &whole),

bool library_attach(void *handle) {
    if (ACQUIRE(mpi.handle))
        return mpi.handle == handle;
    bool whole = true;
    struct library found = {.world = MPI_COMM_WORLD,
                            .no_comm = MPI_COMM_NULL,
                            .no_request = MPI_REQUEST_NULL,
                            .no_type = MPI_DATATYPE_NULL,
                            .byte = MPI_BYTE,
                            .no_op = MPI_NO_OP,
                            .no_info = MPI_INFO_NULL,
                            LIBRARY_FUNCTIONS(FIND_FUNCTION)};
#ifdef OPEN_MPI
    found.raise_errors =
        (__typeof__(found.raise_errors))dlsym(handle, "ompi_errhandler_request_invoke");
#endif
    lock_tables();
    if (whole && !mpi.handle) {
        mpi = found;
        PUBLISH(mpi.handle, handle);
    }
    unlock_tables();
    return ACQUIRE(mpi.handle) == handle;
}

bool is_of_class(int code, int wanted) {
    int found = MPI_SUCCESS;
    return mpi.Error_class(code, &found) == MPI_SUCCESS && found == wanted;
}

static bool is_predefined(MPI_Datatype type) {
#ifdef OPEN_MPI
    int counts[3];
    int combiner = MPI_COMBINER_DUP;
    mpi.Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner == MPI_COMBINER_NAMED;
#elif defined(MPI_ABI_VERSION)
    return (uintptr_t)type < 0x1000; /* The standard keeps these values for itself. */
#else
    /* Asking MPICH is an error for a type that was made with large counts. */
    return (uint32_t)type >> 24 == (uint32_t)MPI_BYTE >> 24;
#endif
}

/* Only a predefined type's size is kept, as another's handle may be freed and given out again. */
static THREAD_LOCAL struct {
    MPI_Datatype type;
    MPI_Count size;
    MPI_Datatype derived; /* The latest that is known to be no predefined one. */
} latest;

static NOINLINE int64_t ask_bytes(MPI_Count count, MPI_Datatype type) {
    if (!type || type == mpi.no_type)
        return 0;
    MPI_Count size = 0;
    mpi.Type_size_x(type, &size);
    size = MAX(size, 0);
    if (type != latest.derived && is_predefined(type)) {
        latest.type = type;
        latest.size = size;
    } else {
        latest.derived = type;
    }
    return (int64_t)((uint64_t)count * (uint64_t)size);
}

int64_t bytes_of(MPI_Count count, MPI_Datatype type) {
    if (UNLIKELY(count <= 0))
        return 0;
    return LIKELY(type == latest.type) ? (int64_t)((uint64_t)count * (uint64_t)latest.size)
                                       : ask_bytes(count, type);
}

int64_t operand_bytes(MPI_Op op, MPI_Count count, MPI_Datatype type) {
    return op == mpi.no_op ? 0 : bytes_of(count, type);
}
