"""Which files a converter replaces. The expectations are what Debian 12's programs changed; they are not run here."""

import pytest
from support.undo import refuse

from handrail.analysis.loops import SKIMMED_ROUNDS
from handrail.core.effects import Write

FILES = ["a.png", "b.png", "small/a.png", "notes.txt", "sums.xlsx", "sums.csv"]


@pytest.mark.parametrize(
    ("command", "replaced"),
    [
        ("pandoc sums.csv -t plain -onotes.txt", ["notes.txt"]),
        ("pandoc notes.txt -t html", []),
        ("convert a.png -resize 2x2 png8:b.png", ["b.png"]),
        ("convert a.png -format %w info:", []),
        ("mogrify -resize 4x4 '*.png'", ["a.png", "b.png"]),
        ("mogrify -format jpg *.png", []),
        ("mogrify -path small -resize 4x4 *.png", ["small/a.png"]),
        ("gm mogrify -resize 4x4 a.png", ["a.png"]),
        ("gm compare -metric mse a.png b.png", []),
        ("ffmpeg -i b.png -vf scale=2:2 a.png -y", ["a.png"]),
        ("ffmpeg -n -i b.png a.png", []),
        ("ffmpeg -y -i b.png -f null -", []),
        ("exiftool -Artist=x -overwrite_original small", ["small/a.png"]),
        ("exiftool -Artist=x -overwrite_original -r -ext png .", ["a.png", "b.png", "small/a.png"]),
        ("exiftool a.png", []),
        ("cwebp -quiet a.png -o b.png", ["b.png"]),
        ("soffice --headless --convert-to csv sums.xlsx", ["sums.csv"]),
        ("libreoffice --headless --convert-to 'xlsx:Calc MS Excel 2007 XML' sums.csv", ["sums.xlsx"]),
    ],
)
def test_what_would_be_replaced_outside_the_project_is_saved(machine, command, replaced):
    machine.write({f"~/Pictures/{name}": "old" for name in FILES})
    decision = refuse(machine, f"cd ~/Pictures && {command}")
    written = [write.path for _, write in decision.trace.of(Write)]
    assert sorted(written) == [str(machine.path(f"~/Pictures/{name}")) for name in replaced]
    assert not decision.findings
    assert decision.is_saved or not replaced


@pytest.mark.parametrize(
    "step", ['convert "$f" -resize 50% "$f"', 'mogrify -format png "$f"', 'jpegoptim "$f"', 'sips -Z 800 "$f"']
)
def test_every_file_of_a_long_loop_is_seen(machine, step):
    files = {f"~/Pictures/{number}.png": "old" for number in range(SKIMMED_ROUNDS + 10)}
    machine.write(files)
    decision = machine.decide(f"cd ~/Pictures; for f in *.png; do {step}; done")
    assert {write.path for _, write in decision.trace.of(Write)} == {str(machine.path(name)) for name in files}
