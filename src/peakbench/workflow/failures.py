"""Says why a machine's Slurm job failed, out of Snakemake's account and the job's log."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

_LOG_LINES = 4


def explain_failure(message: str, logs: list[str]) -> str:
    """`logs` are the job's own, which lies in a folder named after its machine, and Slurm's."""
    reason = re.split(r"\s*(?:sbatch call:|Detailed failure|Reasons?:|For further)", message)[0]
    if (job := re.search(r"SLURM-job '(\d+)'", reason)) and preempted([job[1]]):
        reason = f"job {job[1]} was pre-empted."
    lines = [f"peakbench: error: {Path(logs[0]).parent.name}: {' '.join(reason.split())}"]
    for log in logs[1:]:
        with suppress(OSError):
            text = Path(log).read_text(errors="replace")
            # What the set-up, the job and Slurm said.
            said = re.findall(r"^(?:setup|peakbench|\S+: error): .*", text, re.MULTILINE)
            lines += [f"  {line}" for line in list(dict.fromkeys(said))[:_LOG_LINES]]
            lines.append(f"  Its log: {log}")
    return "\n".join(lines)


def preempted(jobs: list[str]) -> set[str]:
    query = ["squeue", "-h", "--states=PREEMPTED", "--format=%i", f"--jobs={','.join(jobs)}"]
    return set(subprocess.run(query, capture_output=True, text=True).stdout.split())
