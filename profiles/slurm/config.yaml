# Submits one Slurm job for each machine; see docs/cluster.md.
# profiles/default applies as well.
executor: slurm
# Allocations in the queue at once.
jobs: 100
# A shared file system can take a while to show a node's files on the login node.
latency-wait: 60
slurm-jobname-prefix: peakbench
slurm-init-seconds-before-status-checks: 10
# Otherwise the settings pass through one more shell.
slurm-pass-command-as-script: true
# One machine's failure does not hold back the others.
keep-going: true
