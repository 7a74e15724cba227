"""`rosenblatt separable`"""

import contextlib
from dataclasses import replace
from typing import Annotated, Any

import typer

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._base.options import FeatureOptions, FileOptions
from ..flags import Data, Json, Lang, MergeLabels, Overwrite, Report, output_option, with_flags
from ..writing.output import PROGRESS_AFTER, note, say, say_json
from ..writing.overwriting import check_outputs, protect


@with_flags
def separable(
    data: Data,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Judge each pair of classes, not each against the rest.")
    ] = False,
    joint: Annotated[
        bool, typer.Option("--joint", help="Can one multiclass perceptron get every row right?")
    ] = False,
    quasi: Annotated[
        bool, typer.Option("--quasi", help="Will logistic regression diverge, and on which rows?")
    ] = False,
    fewest_errors: Annotated[
        bool, typer.Option("--fewest-errors", help="Which rows spoil it? It searches for 10 s.")
    ] = False,
    permutations: Annotated[
        int,
        typer.Option(
            min=0, max=100_000, metavar="N", help="How many of N random relabellings are too?"
        ),
    ] = 0,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Relabel this column's groups whole.")
    ] = None,
    fit_intercept: Annotated[
        bool, typer.Option(help="Without it, the hyperplane passes through the origin.")
    ] = True,
    time_limit: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="For each question.")
    ] = None,
    output: Annotated[str | None, output_option("Save the separating model here.")] = None,
    certificate: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the proof as JSON.")
    ] = None,
    verify: Annotated[
        str | None, typer.Option(metavar="FILE", help="Check a proof; exit 1 if it fails.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    lang: Lang = "en",
    merge_labels: MergeLabels = True,
    overwrite: Overwrite = False,
    *,
    file: FileOptions,
    columns: FeatureOptions,
) -> None:
    """Say whether the classes are linearly separable, with a proof."""
    if verify and (output or certificate or report):
        raise InputError(
            "--verify only checks a proof: it cannot go with -o, --certificate or --report."
        )
    if time_limit is not None and not time_limit >= 0:
        raise InputError("--time-limit must be a number of seconds.")
    if output and pairs:
        raise InputError("-o saves one hyperplane per class, so it cannot go with --pairs.")
    if joint + quasi + fewest_errors > 1:
        raise InputError("Choose one of --joint, --quasi and --fewest-errors.")
    if joint and pairs:
        raise InputError(
            "--joint asks about all the classes at once, so it cannot go with --pairs."
        )
    if permutations and (quasi or fewest_errors or verify):
        raise InputError("--permutations cannot go with --quasi, --fewest-errors or --verify.")
    if output and quasi:
        raise InputError("--quasi finds a direction, not a model, so it cannot go with -o.")
    language = Language(lang)
    check_outputs([data, verify], [output, certificate, report])
    protect(overwrite, model=output, certificate=certificate, page=report)
    from ..._core.training.monitor import Monitor
    from ..._proofs import problems as separability
    from ..._proofs.answers import Topic, add_chance, answer, model_of
    from ..._proofs.certificates import Certificate, write_certificate
    from ..._tables.data.plan import Plan
    from ..._tables.data.sources import FileData
    from ..._tables.saving.model_file import write_model
    from ..loading import read_dataset

    proofs = Certificate(verify) if verify else None
    plan = Plan(
        replace(columns, scale=False, group=group),
        merge_labels,
        traits=frozenset({"proof"}),
        as_stored=proofs.encoding_of if proofs else None,
    )
    with contextlib.ExitStack() as stack:
        source = FileData(data, file, stack)
        if group is not None:
            plan = replace(plan, splitter=source.splitter(plan, 0.0, scrambles=False))
        dataset = read_dataset(source.path, file, plan, keep_digits=True)
    if proofs:
        claims = proofs.claims(dataset.encoding.width)
        checks = separability.check(claims, dataset, language, pairs, joint)
        checks += _unanswered(
            [claim.verdict for claim in claims], quasi, fewest_errors, fit_intercept
        )
        _show_checks(checks, as_json, language)
        return
    topic: Topic = "separable"
    if quasi:
        topic = "quasi"
    elif fewest_errors:
        topic = "fewest"
    questions = separability.questions(dataset, pairs, joint)
    findings = []
    with Monitor("Deciding", PROGRESS_AFTER) as monitor:
        for question in questions:
            findings.append(answer(question, topic, fit_intercept, time_limit))
            if permutations:
                add_chance(findings[-1], permutations, time_limit)
            monitor.advance(len(findings), len(questions))
    if certificate:
        write_certificate(certificate, [finding.claim() for finding in findings])
    if report:
        from ..._proofs.report import separability_report

        separability_report(report, data, findings, language)
    # A refusal to save must come before the one JSON object, and after the words that explain it.
    if not as_json:
        for finding in findings:
            say(*finding.sentences(language, titled=len(findings) > 1))
    if output:
        write_model(model_of(dataset, findings), output)
        note(f"Saved the model to {output}.")
    if as_json:
        say_json(_summary([finding.as_json() for finding in findings]))


def _summary(problems: list[dict[str, Any]]) -> dict[str, Any]:
    """What `separable --json` prints. The data is separable only if every problem is."""
    if len(problems) == 1:
        return problems[0] | {"problems": problems}
    inseparable = [problem for problem in problems if problem["separable"] is False]
    if inseparable:
        # The first with an exact proof speaks for them all, or else simply the first.
        example = next((problem for problem in inseparable if problem["exact"]), inseparable[0])
        verdict, is_exact, witness_lines = False, example["exact"], example.get("witness_lines")
    elif all(problem["separable"] for problem in problems):
        verdict, is_exact, witness_lines = True, True, None
    else:  # some are undecided
        verdict, is_exact, witness_lines = None, False, None
    margins: list[Any] = [problem.get("margin") for problem in problems]
    return {
        "separable": verdict,
        "exact": is_exact,
        "margin": None if None in margins else min(margins),
        "witness_lines": witness_lines,
        "problems": problems,
    }


def _unanswered(
    verdicts: list[Any], quasi: bool, fewest_errors: bool, fit_intercept: bool
) -> list[tuple[str, bool]]:
    """A failed check for each flag that asks another question than the proofs answer."""
    from ..._proofs.results import FewestErrors, QuasiSeparation

    flags = []
    if quasi and not all(isinstance(verdict, QuasiSeparation) for verdict in verdicts):
        flags.append("--quasi")
    if fewest_errors and not all(isinstance(verdict, FewestErrors) for verdict in verdicts):
        flags.append("--fewest-errors")
    if not fit_intercept and any(verdict.fit_intercept for verdict in verdicts):
        flags.append("--no-fit-intercept")
    return [(f"the proof was made without {flag}.", False) for flag in flags]


def _show_checks(checks: list[tuple[str, bool]], as_json: bool, language: Language) -> None:
    """Print each claim and whether it holds, and exit with 1 unless all do."""
    verified = all(holds for _, holds in checks)
    if as_json:
        claims = [{"claim": claim, "verified": holds} for claim, holds in checks]
        say_json({"verified": verified, "problems": claims})
    else:
        lines = [
            language("verified" if holds else "not_verified", claim=claim)
            for claim, holds in checks
        ]
        say(*lines)
    if not verified:
        raise typer.Exit(1)
