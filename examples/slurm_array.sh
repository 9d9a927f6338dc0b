#!/bin/sh
# One sweep over 20 tasks of a Slurm array. Each plays its share into the same folder, and a task
# that is requeued takes up where it stopped. Fetch the data first, then merge at the end:
#
#   pullarm data get covertype
#   job=$(sbatch --parsable slurm_array.sh)
#   sbatch --dependency="afterany:$job" --wrap 'pullarm report results'
#
#SBATCH --array=1-20
#SBATCH --cpus-per-task=8
#SBATCH --requeue

pullarm run covertype --policy lin_ucb,lin_ts,auto --rounds all --seeds 100 \
    --set scale=standard --sweep lin_ucb.exploration_rate=0.1,0.3,1,3 \
    --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --jobs "$SLURM_CPUS_PER_TASK" \
    --out results
