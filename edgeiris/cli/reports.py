"""Commands that measure: `evaluate` and `doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from edgeiris.cli.kit import ConfigFile, Data, Token, configured
from edgeiris.cli.output import AsJson, note, show, tracked

app = typer.Typer()


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds a folder for each eye. 0042_L and 0042_R are one subject.")],
    plots: Annotated[
        Path | None, typer.Option(help="Where to put det.png and scores.png [without --json: evaluation/].")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure error rates on your own images, with 95% intervals by subject."""
    from edgeiris.evaluation.rates import Curve, measure
    from edgeiris.evaluation.scoring import Sample, all_pairs, find_samples
    from edgeiris.files import write_durably
    from edgeiris.iris.calibration import packaged_calibration
    from edgeiris.parallel import in_parallel

    samples = find_samples(folder)
    scores = all_pairs(list(tracked(in_parallel(Sample.enrolled, samples), "Enrolling", len(samples))))
    rates = measure(scores)
    show(rates if as_json else rates.in_words(), as_json)
    if plots := plots or (None if as_json else Path("evaluation")):
        from edgeiris.evaluation.plots import det_plot, png, score_plot

        calibration, genuine, impostor = packaged_calibration(), scores.genuine, scores.impostor
        threshold = calibration.score_at(calibration.strict_false_match_rate)
        write_durably(plots / "det.png", png(det_plot({"edgeiris": Curve.of(genuine, impostor)})), replace=True)
        write_durably(plots / "scores.png", png(score_plot(genuine, impostor, threshold)), replace=True)
        note(f"The plots are in {plots}")


@app.command()
def doctor(
    config: ConfigFile = None,
    token: Token = None,
    data: Data = None,
    report: Annotated[Path | None, typer.Option(help="Write a report to send us. It holds no image or key.")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="How long to watch the camera.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Check a kit's camera and other parts, clock, swap, disk, keys, models and broker, and say how to mend each."""
    import msgspec

    from edgeiris.files import write_durably
    from edgeiris.kit.doctor import examine

    findings = list(examine(configured(config, token=token, data=data), seconds))
    whole = {"ok": all(finding.ok for finding in findings), "findings": findings}
    show(whole if as_json else {f.check: f"{'ok' if f.ok else 'PROBLEM'}: {f.message}" for f in findings}, as_json)
    if report:
        write_durably(report, msgspec.json.format(msgspec.json.encode(whole)), replace=True)
    if not whole["ok"]:
        raise typer.Exit(1)
