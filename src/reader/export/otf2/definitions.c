/* The definitions that an archive's events refer to. */
#include "reader/export/otf2/archive.h"

#include "base/text.h"
#include "reader/table/names.h"

#define COLLECTIVE(name, operation, role)                                                          \
    { "MPI_" #name ",MPI_" #name "_c", OTF2_COLLECTIVE_OP_##operation, OTF2_REGION_ROLE_##role }

bool collective_of(const char *name, OTF2_CollectiveOp *operation, OTF2_RegionRole *role) {
    static const struct {
        const char *names;
        OTF2_CollectiveOp operation;
        OTF2_RegionRole role;
    } known[] = {
        COLLECTIVE(Barrier, BARRIER, BARRIER),
        COLLECTIVE(Bcast, BCAST, COLL_ONE2ALL),
        COLLECTIVE(Scatter, SCATTER, COLL_ONE2ALL),
        COLLECTIVE(Scatterv, SCATTERV, COLL_ONE2ALL),
        COLLECTIVE(Gather, GATHER, COLL_ALL2ONE),
        COLLECTIVE(Gatherv, GATHERV, COLL_ALL2ONE),
        COLLECTIVE(Reduce, REDUCE, COLL_ALL2ONE),
        COLLECTIVE(Allreduce, ALLREDUCE, COLL_ALL2ALL),
        COLLECTIVE(Allgather, ALLGATHER, COLL_ALL2ALL),
        COLLECTIVE(Allgatherv, ALLGATHERV, COLL_ALL2ALL),
        COLLECTIVE(Alltoall, ALLTOALL, COLL_ALL2ALL),
        COLLECTIVE(Alltoallv, ALLTOALLV, COLL_ALL2ALL),
        COLLECTIVE(Alltoallw, ALLTOALLW, COLL_ALL2ALL),
        COLLECTIVE(Reduce_scatter, REDUCE_SCATTER, COLL_ALL2ALL),
        COLLECTIVE(Reduce_scatter_block, REDUCE_SCATTER_BLOCK, COLL_ALL2ALL),
        COLLECTIVE(Scan, SCAN, COLL_OTHER),
        COLLECTIVE(Exscan, EXSCAN, COLL_OTHER),
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (patterns_match(known[i].names, name)) {
            *operation = known[i].operation;
            *role = known[i].role;
            return true;
        }
    }
    return false;
}

struct definer {
    struct archive *archive;
    OTF2_GlobalDefWriter *writer;
    struct texts strings;
};

static OTF2_StringRef string(struct definer *definer, const char *text) {
    struct arena *arena = definer->archive->arena;
    size_t count = definer->strings.count;
    char *safe = name_safe(arena, text);
    uint32_t id = texts_add(arena, &definer->strings, safe);
    if (id == count)
        CHECKED(definer->archive, OTF2_GlobalDefWriter_WriteString(definer->writer, id, safe));
    arena_free(safe);
    return id;
}

static void define_region(struct definer *definer, uint32_t id, const char *name) {
    OTF2_CollectiveOp operation;
    OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
    bool is_mpi = patterns_match("MPI_*", name);
    if (!collective_of(name, &operation, &role) &&
        patterns_match("MPI_*send*,MPI_Send*,MPI_*recv*,MPI_Recv*", name))
        role = OTF2_REGION_ROLE_POINT2POINT;
    OTF2_StringRef text = string(definer, name);
    CHECKED(definer->archive,
            OTF2_GlobalDefWriter_WriteRegion(definer->writer, id, text, text, string(definer, ""),
                                             role, is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
                                             OTF2_REGION_FLAG_NONE, string(definer, ""), 0, 0));
}

static void define_places(struct definer *definer) {
    const struct archive *archive = definer->archive;
    OTF2_GlobalDefWriter *writer = definer->writer;
    OTF2_StringRef machine = string(definer, "machine");
    OTF2_StringRef node = string(definer, "node");
    CHECKED(archive, OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, machine, machine,
                                                              OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t i = 0; i < archive->hosts.count; i++)
        CHECKED(archive, OTF2_GlobalDefWriter_WriteSystemTreeNode(
                             writer, i + 1, string(definer, archive->hosts.items[i]), node, 0));
    for (uint32_t i = 0; i < archive->processes.count; i++) {
        const struct location_group *process = &archive->processes.items[i];
        CHECKED(archive,
                OTF2_GlobalDefWriter_WriteLocationGroup(
                    writer, i, string(definer, process->name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
                    process->host + 1, OTF2_UNDEFINED_LOCATION_GROUP));
    }
    for (size_t i = 0; i < archive->locations.count; i++) {
        const struct location *location = &archive->locations.items[i];
        CHECKED(archive, OTF2_GlobalDefWriter_WriteLocation(
                             writer, i, string(definer, location->name),
                             location->is_thread ? OTF2_LOCATION_TYPE_CPU_THREAD
                                                 : OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
                             location->events, location->process));
    }
}

/* With no `numbers`, the members are those from 0 up. */
static void define_group(struct definer *definer, uint32_t id, OTF2_GroupType type,
                         const uint32_t *numbers, size_t count) {
    uint64_t *members = arena_alloc(definer->archive->arena, count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        members[i] = numbers ? numbers[i] - (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) : i;
    CHECKED(definer->archive, OTF2_GlobalDefWriter_WriteGroup(
                                  definer->writer, id, string(definer, ""), type, OTF2_PARADIGM_MPI,
                                  OTF2_GROUP_FLAG_NONE, (uint32_t)count, members));
    arena_free(members);
}

/* Group 0 has the ranks' locations, and group 1 all the ranks. */
static void define_communicators(struct definer *definer) {
    const struct archive *archive = definer->archive;
    const index_list *ranks = &archive->rank_locations;
    define_group(definer, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, ranks->items, ranks->count);
    define_group(definer, 1, OTF2_GROUP_TYPE_COMM_GROUP, NULL, ranks->count);
    for (uint32_t i = 0, groups = 2; i < archive->communicators.count; i++) {
        const struct communicator *own = &archive->communicators.items[i];
        if (own->has_collectives)
            define_group(definer, groups, OTF2_GROUP_TYPE_COMM_GROUP, own->members.items,
                         own->members.count);
        const char *name =
            i ? arena_format(archive->arena, "communicator %u", i) : "MPI_COMM_WORLD";
        CHECKED(archive, OTF2_GlobalDefWriter_WriteComm(definer->writer, i, string(definer, name),
                                                        own->has_collectives ? groups++ : 1,
                                                        OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    }
}

void archive_define(struct archive *archive) {
    const struct profile *profile = archive->exporter->profile;
    /* Readers want a file of definitions for each location, even an empty one. */
    CHECKED(archive, OTF2_Archive_OpenDefFiles(archive->handle));
    for (size_t i = 0; i < archive->locations.count; i++) {
        OTF2_DefWriter *own = OTF2_Archive_GetDefWriter(archive->handle, i);
        archive_check(archive, own);
        CHECKED(archive, OTF2_Archive_CloseDefWriter(archive->handle, own));
    }
    CHECKED(archive, OTF2_Archive_CloseDefFiles(archive->handle));

    struct definer definer = {archive, .writer = OTF2_Archive_GetGlobalDefWriter(archive->handle)};
    archive_check(archive, definer.writer);
    CHECKED(archive, OTF2_GlobalDefWriter_WriteClockProperties(
                         definer.writer, 1000000000, 0, archive->last_ns + 1,
                         (uint64_t)MAX(profile->began_ns, 0)));
    define_places(&definer);
    for (uint32_t i = 0; i < archive->regions.count; i++)
        define_region(&definer, i, profile->names.items[archive->regions.items[i]]);
    if (!archive->rank_locations.count)
        return;
    CHECKED(archive, OTF2_GlobalDefWriter_WriteParadigm(definer.writer, OTF2_PARADIGM_MPI,
                                                        string(&definer, "MPI"),
                                                        OTF2_PARADIGM_CLASS_PROCESS));
    define_communicators(&definer);
}
