"""superres."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.errors import InputError


def register(app: Typer) -> None:
    app.command()(superres)


def _numbers(text: str | None, option: str, example: str) -> Any:
    if text is None:
        return None
    parts = re.split(r"\s*[,xX×]\s*", text.strip())
    if len(parts) != len(re.findall(r"\d+", example)) or not all(
        re.fullmatch(r"\d{1,9}", part) for part in parts
    ):
        raise InputError(f'{option} cannot be "{text}". Give whole numbers of pixels, such as {example}.')
    return tuple(map(int, parts))


def superres(
    sources: Annotated[
        list[Path], Argument(metavar="FRAMES_OR_VIDEO...", help="A video, a folder or images.")
    ],
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT.png", help="A picture, or an .mp4 for the whole clip.")
    ],
    scale: Annotated[float | None, Option(metavar="S", help="From 2, the default, to 4.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Such as 400x300, in place of --scale.")] = None,
    frame: Annotated[int | None, Option(metavar="K", help="Counted from 0. By default, the middle.")] = None,
    frames: Annotated[int, Option(metavar="N", help="How many to fuse.")] = 17,
    region: Annotated[str | None, Option(metavar="X,Y,W,H", help="The part of the frame to enlarge.")] = None,
    method: Annotated[str, Option(metavar="hybrid|map|pocs")] = "hybrid",
    blur: Annotated[float | None, Option(metavar="PIXELS", help="The lens's sigma, if it is known.")] = None,
    noise: Annotated[
        float | None, Option(metavar="LEVELS", help="The noise's sigma, if it is known.")
    ] = None,
    truth: Annotated[Path | None, Option(metavar="IMAGE", help="The true picture, to score against.")] = None,
) -> None:
    """Fuse the frames of a video into a larger, sharper picture."""
    from softgauge.apps.superres import Settings, before_and_after, enlarge, judging, write_clip
    from softgauge.files import check_outputs
    from softgauge.vision import footage, images

    sides, box = _numbers(size, "--size", "400x300"), _numbers(region, "--region", "120,80,100,40")
    settings = Settings(scale, sides, box, frames, method, blur, noise)
    clip, beside = footage.Footage.of(sources), output.parent / f"{output.stem}_compared.png"
    check_outputs([output, beside], [*clip.files.values(), *filter(None, [truth])])
    if footage.is_video(output):
        if truth or frame is not None:
            raise InputError("--truth and --frame are for one picture. Give -o a name that ends in .png.")
        made = terminal.with_progress(write_clip(sources, output, settings), clip.count(), "Fusing")
        notes = [each.notes for each in made]
        for note in list(dict.fromkeys(note for some in notes for note in some))[:10]:
            terminal.progress(f"Note: {note}")
        print(f"Wrote {len(notes):,} frames to {output}")
        return
    enlarged = enlarge(sources, settings, frame)
    scores = judging.score(enlarged, images.read(truth)).facts() if truth else {}
    images.write(output, enlarged.picture)
    images.write(beside, before_and_after(enlarged))
    for note in enlarged.notes:
        terminal.progress(f"Note: {note}")
    for facts in filter(None, (judging.facts(enlarged), scores)):
        print("  " + "   ".join(f"{name} {value}" for name, value in facts.items()))
    print(f"Wrote frame {enlarged.number} to {output}, and a before-and-after picture to {beside}")


def demo(folder: Path) -> None:
    from softgauge.apps.superres.demo import run

    terminal.progress(f"Simulating a shaking camera into {folder}")
    terminal.facts(run(folder))
    print(f"Wrote {folder / 'fused.png'} and its report, {folder / 'fused.html'}")
