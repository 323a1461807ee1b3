"""`fit`: learn the score's weights from curators' ratings."""

from pathlib import Path

import click

from funnyscenes_edge.core.command_line import printable


@click.command()
@click.argument("ratings", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    default="funnyscenes",
    help="Where to look up the scenes that a CSV names.",
)
@click.option(
    "--out",
    "profile",
    type=click.Path(dir_okay=False, path_type=Path),
    default="profile.json",
    help="The profile to write.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For the 60/40 split.")
def fit(ratings: Path, results: Path, profile: Path, seed: int) -> None:
    """Learn a profile for scan --profile from RATINGS: a CSV, or a results directory that has been
    reviewed."""
    from funnyscenes_edge.delivery.checks import open_catalog
    from funnyscenes_edge.formats.preferences import write_profile
    from funnyscenes_edge.ranking.fitting import fit_weights, select_best_trial
    from funnyscenes_edge.storage.ratings import read_ratings, read_review_ratings

    if profile.exists() and profile.samefile(ratings):
        raise click.UsageError("--out would overwrite the ratings")
    if ratings.is_dir():
        rated = read_review_ratings(open_catalog(ratings))
    else:
        rated = read_ratings(ratings, lambda: open_catalog(results))
    trials = fit_weights(rated, seed)
    baseline, best = trials[0], select_best_trial(trials)
    click.echo(f"{len(rated)} scenes. Fitted on 60% of them, and measured on the other 40%:\n")
    click.echo(f"{'':12} rank metric  pairs in order  laughter mean  share  humour  brevity   tc")
    for trial in trials:
        mean, share, humor, brevity, seconds = trial.weights
        click.echo(
            f"{trial.method:12} {trial.rank_metric:11.2f}  {trial.pairs_in_order:14.0%}  "
            f"{mean:13.2f}  {share:5.2f}  {humor:6.2f}  {brevity:7.2f}  {seconds:3.0f}"
        )
    write_profile(profile, best.weights)
    conclusion = (
        "No fit beats the default weights" if best is baseline else f"The best is {best.method}"
    )
    change = f"{baseline.rank_metric:.2f} before, {best.rank_metric:.2f} after"
    click.echo(f"\n{conclusion}. Rank metric, of 6: {change}.")
    click.echo(f"Use it with: scan --profile {printable(profile)}")
