#include "counters/presets.h"

#define IPC "cycles,instructions"
#define CACHE "cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses"
#define BRANCH "branches,branch-misses"

static const struct {
    const char *name, *counters;
} sets[] = {
    {"ipc", IPC},
    {"cache", CACHE},
    {"branch", BRANCH},
    /* More than a processor can count at once, so the kernel gives them turns. */
    {"scan", IPC "," CACHE "," BRANCH ",flops"},
};

/* Intel counts instructions by width, a fused multiply-add as two. AMD counts operations. */
#define FP "FP_ARITH_INST_RETIRED:"
#define INTEL_256                                                                                  \
    FP "SCALAR_DOUBLE:SCALAR_SINGLE + 2*" FP "128B_PACKED_DOUBLE + 4*" FP                          \
       "128B_PACKED_SINGLE:256B_PACKED_DOUBLE + 8*" FP "256B_PACKED_SINGLE"
#define INTEL_512 INTEL_256 ":512B_PACKED_DOUBLE + 16*" FP "512B_PACKED_SINGLE"
#define INTEL_DOUBLE FP "SCALAR_DOUBLE + 2*" FP "128B_PACKED_DOUBLE + 4*" FP "256B_PACKED_DOUBLE"
#define INTEL_SINGLE FP "SCALAR_SINGLE + 4*" FP "128B_PACKED_SINGLE + 8*" FP "256B_PACKED_SINGLE"
#define FLOPS INTEL_512, INTEL_256, "RETIRED_SSE_AVX_FLOPS:ANY"

static const struct preset presets[] = {
    {"flops", {FLOPS}},
    {"PAPI_FP_OPS", {FLOPS}},
    {"PAPI_DP_OPS", {INTEL_DOUBLE " + 8*" FP "512B_PACKED_DOUBLE", INTEL_DOUBLE}},
    {"PAPI_SP_OPS", {INTEL_SINGLE " + 16*" FP "512B_PACKED_SINGLE", INTEL_SINGLE}},
    {"PAPI_TOT_CYC", {"cycles"}},
    {"PAPI_REF_CYC", {"ref-cycles"}},
    {"PAPI_TOT_INS", {"instructions"}},
    {"PAPI_BR_INS", {"branches"}},
    {"PAPI_BR_MSP", {"branch-misses"}},
    {"PAPI_LD_INS", {"MEM_INST_RETIRED:ALL_LOADS", "LS_DISPATCH:LD_DISPATCH"}},
    {"PAPI_SR_INS", {"MEM_INST_RETIRED:ALL_STORES", "LS_DISPATCH:STORE_DISPATCH"}},
    {"PAPI_L1_DCA", {"L1-dcache-loads"}},
    {"PAPI_L1_DCM", {"L1-dcache-load-misses"}},
    {"PAPI_L1_LDM", {"L1-dcache-load-misses"}},
    {"PAPI_L1_STM", {"L1-dcache-store-misses"}},
    {"PAPI_L1_ICM", {"L1-icache-load-misses"}},
    {"PAPI_L1_TCM", {"L1-dcache-load-misses + L1-icache-load-misses"}},
    {"PAPI_L2_TCA", {"L2_RQSTS:REFERENCES"}},
    {"PAPI_L2_TCM", {"L2_RQSTS:MISS"}},
    {"PAPI_L2_DCA", {"L2_RQSTS:ALL_DEMAND_DATA_RD"}},
    {"PAPI_L2_DCM", {"L2_RQSTS:DEMAND_DATA_RD_MISS"}},
    {"PAPI_L3_TCA", {"LONGEST_LAT_CACHE:REFERENCE"}},
    {"PAPI_L3_TCM", {"LONGEST_LAT_CACHE:MISS"}},
    {"PAPI_L3_LDM", {"LLC-load-misses"}},
    {"PAPI_TLB_DM", {"dTLB-load-misses"}},
    {"PAPI_TLB_IM", {"iTLB-load-misses"}},
    {"PAPI_RES_STL", {"RESOURCE_STALLS:ANY", "stalled-cycles-backend"}},
    /* Known, so that a job script that names them still runs. */
    {"PAPI_FP_INS", {0}},
    {"PAPI_FMA_INS", {0}},
    {"PAPI_VEC_INS", {0}},
    {"PAPI_VEC_DP", {0}},
    {"PAPI_VEC_SP", {0}},
    {"PAPI_LST_INS", {0}},
    {"PAPI_BR_CN", {0}},
};

const struct preset *presets__find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(name, presets[i].name) == 0)
            return &presets[i];
    }
    return NULL;
}

const char *presets__find_set(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        if (g_ascii_strcasecmp(name, sets[i].name) == 0)
            return sets[i].counters;
    }
    return NULL;
}

void presets__list(GPtrArray *names)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        g_ptr_array_add(names, (char *)sets[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
        g_ptr_array_add(names, (char *)presets[i].name);
}
