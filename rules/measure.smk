# Inputs are ancient because names, not times, say what is due: a job that runs again is forced.


rule plan:
    """The whole matrix as one file. No later job reads the settings."""
    output:
        f"{RUN.work}/plans/{{plan,[0-9a-f]+}}.json",
    log:
        f"{RUN.logs}/plan.{{plan}}.log",
    localrule: True
    params:
        run=RUN,
    shell:
        "printf %s {params.run.plan_text:q} 2> {log:q} > {output:q}.tmp && mv {output:q}.tmp {output:q}"


rule series:
    """One workload on one library. It does no work, and shows the matrix in the DAG."""
    input:
        ancient(rules.plan.output),
    output:
        temp(touch(f"{RUN.work}/series/{{machine}}/{{series}}.{{plan,[0-9a-f]+}}")),
    localrule: True
    threads: 0
    resources:
        cases=RUN.cases,
    message:
        "{resources.cases}"


rule measure:
    """All that one machine is due, one case at a time. A case that fails is a record."""
    input:
        plan=ancient(rules.plan.output[0]),
        series=ancient(RUN.series),
    output:
        f"{RUN.work}/{{machine,[^/]+}}/{{selection,[0-9a-f]+}}-{{plan,[0-9a-f]+}}.done",
    log:
        f"{RUN.logs}/{{machine}}/{{selection}}-{{plan}}.log",
    threads: RUN.threads
    resources:
        **RUN.resources,
    params:
        script=RUN.script("measure.py"),
    shell:
        "{params.script} {input.plan:q} {output:q} {log:q}"
