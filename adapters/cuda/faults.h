/* What went wrong with CUPTI, as a cause and a cure. */
#pragma once

#include "cuda/library.h"
#include "gpu/once.h"

#define NOT_RECORDED "GPU work is not recorded: "

/* Faults that CUPTI has no code for. */
#define FAULT_NO_REASONS ((CUptiResult)1001)
#define FAULT_BAD_SETTING ((CUptiResult)1002)
#define FAULT_TOO_OLD ((CUptiResult)1003)
#define FAULT_NO_DRIVER ((CUptiResult)1004)
#define FAULT_PROGRAMS_OWN ((CUptiResult)1005)

/* What error 999 means in a call of PC sampling. */
#define GPU_IS_SHARED "another process may be sampling the same GPU"

void fault_describe(CUptiResult result, char problem[PROBLEM_SIZE]);

/* The same for a refused subscription. `holder` names the tool that has it, or is empty. */
void fault_describe_subscription(CUptiResult result, const char *holder,
                                 char problem[PROBLEM_SIZE]);

/* Warns that sampling has failed, as fault_report does. */
void fault_report_sampling(CUptiResult result);

/* Warns of a fault after `outcome`, unless one with this code has been warned of. */
void fault_report(const char *outcome, CUptiResult result);
