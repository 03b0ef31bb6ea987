rule tabulate:
    input:
        WIRING.receipts,
    output:
        csv=f"{PLAN.results}/results.csv",
        # Gone after each invocation, so the table always follows the current selection.
        flag=temp(touch(WIRING.tabulated)),
    log:
        f"{PLAN.logs}/tabulate.log",
    localrule: True
    params:
        script=WIRING.script("table.py"),
        draft=str(PLAN.draft),
    shell:
        "{params.script} {params.draft:q} {output.csv:q} 2>&1 | tee {log:q}"


rule report:
    input:
        rules.tabulate.output.csv,
    output:
        page=f"{PLAN.reports}/index.html",
        summary=f"{PLAN.reports}/summary.txt",
    log:
        f"{PLAN.logs}/report.log",
    localrule: True
    params:
        script=WIRING.script("report.py"),
    shell:
        "{params.script} {input:q} {output.page:q} 2>&1 | tee {log:q}"
