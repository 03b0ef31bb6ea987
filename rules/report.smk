# A module's prefix says where earlier results are, and so what is due.
RUN.survey(rules.plan.output[0])


rule tabulate:
    input:
        plan=ancient(RUN.plan_file),
        measured=RUN.measured,
    output:
        csv=f"{RUN.results}/results.csv",
        selection=update(f"{RUN.results}/run.json"),
        # Named after the selection, so that the table follows it.
        faults=f"{RUN.work}/{RUN.table}.faults",
    log:
        f"{RUN.logs}/tabulate.log",
    localrule: True
    params:
        script=RUN.script("table.py"),
    shell:
        "{params.script} {input.plan:q} {output.csv:q} {output.faults:q} 2>&1 | tee {log:q}"


rule report:
    input:
        rules.tabulate.output.selection,
    output:
        page=update(f"{RUN.reports}/index.html"),
        summary=f"{RUN.reports}/summary.txt",
        digest=f"{RUN.work}/digest",
    log:
        f"{RUN.logs}/report.log",
    localrule: True
    params:
        script=RUN.script("report.py", *RUN.estimate),
    shell:
        "{params.script} {input:q} {output.page:q} {output.digest:q} 2>&1 | tee {log:q}"


rule accept:
    """Fails for a wrong row or a missed figure, once the page is there to say more."""
    input:
        rules.report.output,
        faults=rules.tabulate.output.faults,
    output:
        f"{RUN.work}/{RUN.table}.passed",
    log:
        f"{RUN.logs}/accept.log",
    localrule: True
    shell:
        "tee {log:q} < {input.faults:q} && test ! -s {input.faults:q} && : > {output:q}"
