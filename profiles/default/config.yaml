# Snakemake finds this beside the Snakefile. It makes a run quick and quiet; results do not need it.
__use_yte__: true
__definitions__:
  - from peakbench.workflow.command_line import CommandLine

scheduler: greedy
logger: peakbench
# Snakemake waits out this span before it exits. Only a cluster needs the limit.
max-jobs-per-timespan: ?"100/1s" if CommandLine.read().submits else "10000/0s"
# peakbench holds its own locks, which a killed run cannot leave stale.
nolock: true
# Outputs are written whole or not at all, and their names carry all they depend on.
ignore-incomplete: true
rerun-triggers: [mtime]
drop-metadata: true
