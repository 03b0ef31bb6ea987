"""What each setting means, for `peakbench run --help` and the manual's tables."""

from peakbench.model.size_ranges import MAX_SIZES
from peakbench.settings.allocation import MAX_NODES
from peakbench.settings.loading import MAX_REPEATS
from peakbench.settings.values import MAX_LIST

SETTINGS = {
    "workloads": "What to compute. `peakbench list` shows the names.",
    "libraries": "The libraries to compute it with.",
    "variants": "Which code to run. Otherwise each workload has its usual variants.",
    "precisions": "`fp32` and `fp64`. Matrix products also take `complex64`, `complex128`, "
    "`tf32`, `fp16`, `bf16` and `fp8`. For an FFT, `complex64` is another name of `fp32`.",
    "sizes": f"A list of up to {MAX_LIST:,} sizes, a range of up to {MAX_SIZES:,}, or `crossover`. "
    "In a file, each workload may have its own. It replaces `large_sizes` too.",
    "large_sizes": "Sizes that fill a GPU. A CPU skips one that needs over 3.25 GiB, or too long.",
    "patience": "A CPU skips a large size if the case is predicted to take more seconds than this.",
    "threads": "CPU threads. `all` is as many as the machine allows and each library can use.",
    "parameters": "Parameters as a mapping, for a plug-in's that is named like a setting.",
    "parts": "In a file: several blocks, each with its own values of the settings above.",
    "gpu": "CUDA's index of a GPU, a list, `all`, or `none`. With `0` and no GPU the CPU is "
    "measured; any other missing GPU is an error.",
    "estimate": "Cards on which the report also estimates the built-in cases, as in `h200,a100`, "
    "or result folders of `study=card`. Changing it measures nothing again.",
    "run": "The name of the folders under results/ and reports/: up to 64 letters, digits and "
    "`._+-`. A study uses its own name.",
    "study": "A ready-made run from config/studies/.",
    "question": "A line for the top of the report.",
    "plugins": "Python files with your own workloads, variants and libraries.",
    "machines": "The machines' names, or a mapping that describes them.",
    "repeats": f"How many fresh processes measure each case, up to {MAX_REPEATS}.",
    "budget": "The seconds after which a case stops sampling.",
    "timeout": "The seconds that one case may take. Under `sustain`, that two seconds of load may.",
    "cache": "`cold` empties the last cache before every call.",
    "energy": "Samples each GPU case for 2 s, to give its energy.",
    "evidence": "Gathers the evidence that says why a case is slow.",
    "profile": "Also reads a GPU's counters with Nsight Compute.",
    "sustain": "Keeps each case under load for this long, as in `30s` or `10m`, up to a week. It "
    "cannot go with `cache=cold` or `sizes=crossover`.",
    "wait": "How long a Slurm job may be queued, or `none`. It is an hour for each listed node, "
    "and otherwise endless.",
    "retry": "Tries failed cases again, and keeps the others.",
    "force": "Measures the selected cases again, and replaces their results.",
    "submit": "Says that jobs go to Slurm. Only Snakemake's Python API needs to be told.",
}
MACHINE_SETTINGS = {
    "partition": "The Slurm partition. A machine of a cluster needs it.",
    "cpus": "The CPUs to ask for, which a job never exceeds. A machine of a cluster needs it.",
    "gpu": "Slurm's name for the type of GPU, or `any`. Without it, a job measures only the CPU.",
    "gpus": "How many GPUs each node must have, or `all`. Every one is then measured.",
    "nodes": f"Up to {MAX_NODES:,} nodes to measure one by one, as a list or `gpu[01-04,07]`.",
    "account qos constraint": "As `sbatch` takes them.",
    "memory": "The memory to ask for, with a unit. The default is `16G`.",
    "time": "The job's time limit, as in `30m` or `01:30:00`. The default is `1h`.",
    "setup": "Commands that run in a login shell before the job. One that fails stops it.",
    "exclusive": "`false` shares the node with other jobs, and the report says so.",
    "peaks": "Your own peaks, as in `{gpu: {tflops: {fp32: 67, fp64_tensor: 67}, gbps: 3350, "
    "link_gbps: 63}}`, or for the `cpu`. Changing them measures nothing again.",
    "expect": "Figures that it must reach. Each has a `workload`, `library`, `precision` and "
    "`size`, and one of `tflops`, `gbps`, `percent_flops`, `percent_bandwidth` and `time_s`. It "
    "may have a `variant`, `threads`, `parameters`, and a `tolerance` other than 5%.",
}
