/* A tool that uses CUPTI rightly but for the one mistake that it is told to make.
 *
 *     breaches MODULE MISTAKE
 */
#include "client.h"
#include "fake.h"
#include "scenario.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *mistake;
static struct kernel kernel;
static CUpti_SubscriberHandle subscriber;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool makes(const char *name) {
    return !strcmp(mistake, name);
}

static void *stop(void *unused) {
    while (!fake_others_launching())
        usleep(100);
    SAMPLING(Stop);
    return unused;
}

static void *flush_for_ever(void *unused) {
    while (!cuptiActivityFlushAll(0))
        continue;
    return unused;
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *data) {
    (void)unused, (void)data;
    bool launching = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    CUcontext current;
    if (makes("call in a callback") && launching)
        cuCtxGetCurrent(&current);
    if (makes("synchronise in a resource callback") && !launching && context)
        finish();
    if (makes("flush as a stream goes") && id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        cuptiActivityFlushAll(0);
}

static void misaligned(uint8_t **buffer, size_t *size, size_t *most) {
    buffer_wanted(buffer, size, most);
    *buffer += makes("misaligned buffer") ? 4 : 0;
}

static void on_buffer(CUcontext owner, uint32_t id, uint8_t *buffer, size_t size, size_t used) {
    if (makes("flush in buffer-completed"))
        cuptiActivityFlushAll(0);
    if (makes("lock in buffer-completed"))
        pthread_mutex_lock(&lock);
    buffer_done(owner, id, buffer, size, used);
}

static void trace(void) {
    if (watch_launches(on_call, &subscriber) && !makes("go on though refused"))
        exit(0);
    CHECK(!cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE));
    if (!makes("no buffer callbacks"))
        cuptiActivityRegisterCallbacks(misaligned, on_buffer);
    cuptiActivityEnable(makes("serialising kind") ? CUPTI_ACTIVITY_KIND_KERNEL
                                                  : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void enable(void) {
    CUpti_PCSamplingEnableParams call = {CUpti_PCSamplingEnableParamsSize, NULL, context};
    call.size += makes("wrong size") ? 8 : 0;
    call.pPriv = makes("private pointer") ? &call : NULL;
    call.ctx = makes("no context") ? NULL : context;
    if (!makes("configure first"))
        CHECK(!cuptiPCSamplingEnable(&call));
    if (makes("second context"))
        CUDA(cuCtxCreate(&call.ctx, NULL, 0, 0));
    if (makes("enable twice") || makes("second context"))
        cuptiPCSamplingEnable(&call);
    if (makes("no data buffer"))
        SET(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1);
    else
        CHECK(!configure());
    if (makes("no control"))
        SET(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 0);
    if (makes("bad period"))
        SET(SAMPLING_PERIOD, samplingPeriodData, 4);
    if (makes("bad mode"))
        SET(COLLECTION_MODE, collectionModeData, 3);
    if (makes("serialised with no drain") || makes("serialised graph"))
        SET(COLLECTION_MODE, collectionModeData, 2);
    if (makes("bad reason"))
        set_attribute((CUpti_PCSamplingConfigurationInfo){
            ATTRIBUTE(STALL_REASON), .attributeData.stallReasonData = {1, (uint32_t[]){40}}});
    if (makes("record with no size"))
        second.pcs[7].size = 0;
    if (makes("freed data buffer"))
        fake_poison(&configured.data, sizeof configured.data);
}

static void while_started(void) {
    if (makes("start twice"))
        SAMPLING(Start);
    if (makes("configure while started"))
        SET(SAMPLING_PERIOD, samplingPeriodData, 9);
    if (makes("disable while started"))
        SAMPLING(Disable);
    if (makes("exit while started"))
        exit(0);
    if (makes("destroy while started"))
        cuDevicePrimaryCtxRelease(0);
    if (makes("stop beside a launch"))
        start_thread(stop, NULL);
    if (makes("serialised with no drain"))
        launch(kernel);
    if (makes("synchronise in a capture")) {
        CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        finish();
    }
}

static uint64_t sample(const char *path) {
    if (makes("start with a kernel running"))
        launch(kernel);
    CHECK(!SAMPLING(Start));
    while_started();
    (makes("serialised graph") ? launch_as_graph : launch)(kernel);
    if (!makes("stop with a kernel running"))
        finish();
    if (makes("reload with no drain")) {
        CUDA(cuModuleUnload(module));
        CUDA(cuModuleLoad(&module, path));
    }
    CHECK(!SAMPLING(Stop));
    if (makes("stop twice"))
        SAMPLING(Stop);
    if (makes("clear the configured buffer"))
        prepare(&configured);
    if (makes("exit with no drain"))
        exit(0);
    if (makes("part of a drain"))
        SAMPLING(GetData, .pcSamplingData = &second.data);
    if (makes("part of a drain") || makes("start with no drain"))
        SAMPLING(Start);
    uint64_t samples = makes("disable with no drain") ? 0 : drain().samples;
    CHECK(!SAMPLING(Disable));
    return samples;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    mistake = argv[2];
    trace();
    open_device(argv[1]);
    kernel = find_kernel("spin", 100000);
    enable();
    uint64_t samples = sample(argv[1]);
    finish();
    CUDA(cuStreamDestroy(stream));
    if (makes("overlap")) {
        start_thread(flush_for_ever, NULL);
        flush_for_ever(NULL);
    }
    if (makes("call in a child") && !fork())
        cuptiActivityFlushAll(0);
    int status = 0;
    if (wait(&status) > 0)
        return WEXITSTATUS(status);
    pthread_mutex_lock(&lock);
    cuptiActivityFlushAll(makes("no forced flush") ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CUDA(cuDevicePrimaryCtxRelease(0));
    if (makes("destroyed context"))
        SAMPLING(Enable);
    if (makes("finalise"))
        cuptiFinalize();
    printf("%" PRIu64 " samples, %d kernels\n", samples, kernel_records);
    return 0;
}
