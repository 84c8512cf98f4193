// What one job of a campaign does in its child process: it takes loops, and judges them until one fails.
#ifndef VV_FUZZ_CAMPAIGN_JOB_H
#define VV_FUZZ_CAMPAIGN_JOB_H

#include "fuzz/campaign/campaign.h"

#include <stdatomic.h>

// What the parent and all jobs have in common. It is in shared memory.
typedef struct VvBoard {
    VvCampaign campaign; // with its defaults filled in
    double start;
    atomic_uint_fast64_t next_loop; // each number goes to one job
    atomic_bool is_called_off;      // by the parent
} VvBoard;

// Whether the jobs are to take no more loops.
bool vv_campaign_is_over(const VvBoard *board);

// It is in shared memory too, so it outlasts its process, and the next process goes on from there.
typedef struct VvJob VvJob;

VvJob *vv_job_new(VvBoard *board);
void vv_job_free(VvJob *job);

// A VvWork, whose context is the job. Returns the first finding. With none, it returns after some minutes, or
// once the campaign is over.
VvReproducer vv_run_job(void *context, VvArena *arena, volatile VvStage *stage);

// What the job's last process was judging when it crashed or hung.
VvReproducer vv_last_case_of(VvArena *arena, const VvJob *job);
// Puts those that the job has in *all. It must not be running.
void vv_add_remarks(VvRemarks *all, const VvJob *job);
// Adds the job's counts to *total. It may be running.
void vv_add_counts(VvCounts *total, const VvJob *job);

#endif
