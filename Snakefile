from snakemake.utils import min_version

from peakbench.workflow.snakefile import Wiring

min_version("9.27")

RUN = Wiring(config)


rule all:
    input:
        f"{RUN.reports}/index.html",
        f"{RUN.results}/results.csv",
        lambda wildcards: rules.accept.output,
    log:
        f"{RUN.logs}/all.log",
    localrule: True
    # With an action of its own this rule always runs, so every invocation ends in the summary.
    shell:
        ": > {log:q}"


include: "rules/measure.smk"
include: "rules/report.smk"


onstart:
    RUN.on_start()


onsuccess:
    RUN.on_success()


onerror:
    RUN.on_error()
