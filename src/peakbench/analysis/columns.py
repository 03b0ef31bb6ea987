"""The columns of results.csv in their order, with what they mean. The manual's table is this.

Scripts rely on the order, so a new column goes at the end.
"""

MEANINGS = {
    "run machine device workload variant library precision size": "Which case it is.",
    "threads": "The CPU threads that the call really has: 1 for serial code, and on the GPU.",
    "data": "`resident` if the data is already on the device. `pageable` or `pinned` if each call "
    "starts and ends in that kind of host memory.",
    "cache node gpu": "`warm` or `cold`, the host's name, and the GPU's index.",
    "status reason": "`ok`, `wrong`, `unchecked`, `skipped`, `out_of_memory`, `timeout` or "
    "`error`, and why. A raced function is `unchecked` if a wrong answer would have passed too. "
    "Only an `ok` case has times.",
    "time_s": "The median time of a call. With `repeats`, the median of the processes' medians.",
    "noise": "Half the width of the central 68% of samples, over their median. With `repeats`, it "
    "includes the variance between processes.",
    "device_s enqueue_s": "The GPU's own time for a call, and the host's time to issue it.",
    "setup_s": "Planning, compiling and the first call. A process compiles a kernel only once, "
    "and some kernels are kept on disk.",
    "roundtrip_s": "An upload from pageable arrays, one call, and the download.",
    "flops bytes tflops gbps": "The nominal work of a call, and that work over `time_s`.",
    "peak_tflops peak_gbps percent_flops percent_bandwidth": "The peaks of the units that do the "
    "work, and the share of them that it reaches.",
    "peak_tflops_source peak_gbps_source": "`configured`, `rated` or `measured`.",
    "error": "The relative error against the reference, in the 2-norm. The rounding of the inputs "
    "is no part of it.",
    "limit": "What bounds the case, in brief: `launch`, `cache`, `memory`, "
    "`compute`, `transfer` or `unknown`. It follows from `why`, which says more.",
    "tolerance": "The largest `error` that is allowed.",
    "cause": "Why it did not run: `missing_library`, `missing_gpu`, `unusable_gpu`, `too_slow`, "
    "`too_large`, `too_many_threads` or `unsupported`.",
    "flags": "`drift`: the last third of the samples lies over 3% from the first. `two_peaks`: "
    "they form two groups over 5% apart. `cpu_load`, `gpu_shared`: other work used the device. "
    "`throttled`: the GPU slowed down for power or heat. `slowed`: the timed calls took over twice "
    "as long as the first, as on a busy host. `ignores_input`, `impossible`: the time is not that "
    "of the work, so there are no rates.",
    "note": "A remark by the variant, such as the padded shape of a convolution.",
    "stopped samples repeats": "Whether sampling `converged` or ran out of `budget`, and how many "
    "samples and processes there were.",
    "device_method": "How `device_s` was taken: in a `graph` or a `queue`. There is none if the "
    "call `synchronises`, or works `unseen` on a stream or in a program of its own.",
    "busy_cpus": "How many CPUs the calls kept busy.",
    "clock_mhz memory_clock_mhz power_w temperature_c utilisation throttle_reasons": "The GPU's "
    "sensors while it was timed.",
    "energy_j gflops_per_watt": "With `energy=true` and a warm cache: the whole GPU's energy for "
    "a call, idle draw included.",
    "peak_threads rated_tflops rated_gbps measured_tflops measured_gbps": "The candidates for the "
    "peaks, and the threads that a CPU's peaks stand for.",
    "elements family": "The scale of its size, and the sizes that one curve may join.",
    "passes unit": "The fewest passes over memory that it needs, and the unit that does its work.",
    "ceiling": "Which peak the case measures, if any.",
    "link_bytes": "The bytes that cross the link to the GPU, in the busier direction.",
    "largest_prime": "The largest prime factor of a transform's lengths.",
    "ordinary": "Whether it is the code that most people write, against which gains are stated.",
    "hardware gpu_uuid cache_bytes": "The device's model, its id, and the size of its last cache.",
    "version measured_at": "The library's version, and the time in UTC.",
    "parameters": "The parameters that differ from their defaults, and any that a variant sweeps.",
    "checked": "How many of its calls had their answer checked.",
    "updates_per_s": "Cells times steps over `time_s`, for a workload that steps in time.",
    "pinned_roundtrip_s": "As `roundtrip_s`, from pinned arrays. Only with `sizes=crossover`.",
    "gpu_bus": "The GPU's PCI address.",
    "launches kernel_s": "The GPU's kernels and copies in one call, and the sum of their times.",
    "traffic traffic_source": "The bytes really moved over `bytes`, and whether they were "
    "`counted` by the hardware or `inferred`.",
    "why": "The main cause of its distance from the peak.",
    "load_s": "With `sustain`, as are the columns below: the seconds under load.",
    "burst_tflops sustained_tflops burst_gbps sustained_gbps": "The rates in the load's first "
    "half second, and over its second half.",
    "checking_share": "The part of the load's time that went to checking, from 0 to 1.",
    "memory_share": "The part of the GPU's memory that the workload `memory` covered.",
    "wrong_calls": "The wrong answers under load.",
    "link_generation link_lanes": "The highest PCIe generation and width seen under load.",
    "new_ecc_corrected new_ecc_uncorrected new_remapped_rows new_pcie_replays": "How far the "
    "GPU's error counters rose during the case. A counter that the card lacks is empty.",
}
COLUMNS = " ".join(MEANINGS).split()
WHOLE_NUMBERS = """
    gpu samples peak_threads link_bytes largest_prime cache_bytes checked launches wrong_calls
    link_generation link_lanes
    new_ecc_corrected new_ecc_uncorrected new_remapped_rows new_pcie_replays
"""
