"""Exported code is executed, over replays with faults and labs, and must agree with Python."""

import io
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import plants
import pytest
from blark.parse import parse_source_code
from plc import FunctionBlock

import softgauge as sg
from softgauge.data.writing import Results
from softgauge.export import export
from softgauge.export.program import program_of
from softgauge.export.vectors import LAB_WAIT, vectors_of

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SENSORS = {family: lambda family=family: plants.sensor(family) for family in plants.FAMILIES} | {
    "bias rule": lambda: plants.sensor("pls", correction="bias", log_target=True),
    "table": lambda: plants.table_sensor("y", "z"),
    "classes": lambda: plants.table_sensor("grade"),
}
every_sensor = pytest.mark.parametrize("kind", SENSORS)


def needs(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def assert_agrees(found, program, vectors, single):
    expected, estimates = vectors.outputs, sum(len(program.block.outputs[name]) for name in program.estimates)
    spans = [
        6 * target.size * (np.exp(target.level) if target.log else 1) for target in program.sensor.targets
    ]
    assert {0, 1, 2} <= set(expected[:, estimates]) or program.sensor.targets[0].classes
    np.testing.assert_array_equal(found[:, estimates : estimates + 2], expected[:, estimates : estimates + 2])
    tolerance = np.resize(spans, estimates) * (1e-4 if single else 1e-9)
    np.testing.assert_allclose(
        found[:, :estimates] / tolerance, expected[:, :estimates] / tolerance, rtol=0, atol=1
    )


def run_c(folder, csv, compiler="gcc", flags=("-O2",)):
    subprocess.run(
        [needs(compiler), *STRICT, *flags, *folder.glob("*.c"), "-lm", "-o", folder / "example"], check=True
    )
    with csv.open("rb") as rows:
        printed = subprocess.run([folder / "example"], stdin=rows, capture_output=True, check=True).stdout
    return pd.read_csv(io.BytesIO(printed), header=None)


@every_sensor
@pytest.mark.parametrize(
    ("single", "compiler", "flags"),
    [(False, "clang", ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]), (True, "gcc", ["-O2"])],
    ids=["double under sanitisers", "float"],
)
def test_c(kind, single, compiler, flags, tmp_path):
    program = program_of(SENSORS[kind](), "sensor")
    export(program.sensor, "c", tmp_path, single=single)
    vectors = vectors_of(program, 2000)
    Results(vectors.frames(program)[0]).save(tmp_path / "long.csv")
    found = run_c(tmp_path, tmp_path / "long.csv", compiler, flags)
    if classes := program.sensor.targets[0].classes:
        found[0] = found[0].map({name: place for place, name in enumerate(classes)})
    assert_agrees(found.to_numpy(float), program, vectors, single)


def test_the_c_example_gives_what_predict_gives_on_the_plants_own_file(tmp_path):
    history = plants.plant()[0].iloc[:, ::-1]
    history.to_csv(tmp_path / "history.csv")
    export(plants.sensor(), "c", tmp_path)
    expected = plants.sensor().predict(history)[["quality", "quality_low", "quality_high"]]
    np.testing.assert_allclose(
        run_c(tmp_path, tmp_path / "history.csv").iloc[:, :3], expected, atol=1e-9, rtol=0
    )
    shipped = run_c(tmp_path, tmp_path / "vectors_in.csv")
    np.testing.assert_allclose(shipped, pd.read_csv(tmp_path / "vectors_out.csv"), atol=1e-9, rtol=0)


def test_c_cross_compiles_for_a_cortex_m4_with_no_globals_and_no_doubles(tmp_path):
    export(plants.sensor(), "c", tmp_path, single=True)
    target = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Wdouble-promotion"]
    subprocess.run(
        [needs("arm-none-eabi-gcc"), *STRICT, *target, "-Os", "-c", "sensor.c"], cwd=tmp_path, check=True
    )
    sizes = subprocess.check_output(["arm-none-eabi-size", tmp_path / "sensor.o"], text=True)
    flash, initialised, zeroed = map(int, sizes.splitlines()[1].split()[:3])
    assert (initialised, zeroed) == (0, 0)
    assert flash < 64_000


def run_block(block, program, vectors, names):
    found, seconds = [], np.diff(vectors.times, prepend=vectors.times[0]) / 1e6
    for row, values in enumerate(vectors.inputs):
        pins = {
            f"In_{name}": np.nan_to_num(value, posinf=0)
            for name, value in zip(names["In"], values, strict=True)
        }
        pins |= {
            f"Bad_{name}": not np.isfinite(value) for name, value in zip(names["In"], values, strict=True)
        }
        pins |= {"Elapsed": seconds[row]} if program.has_state else {}
        for lab, results in zip(program.labs, vectors.labs, strict=True):
            name, result = names["Out"][lab.number], results[row]
            pins |= {
                f"Sample_{name}": vectors.sampling[row],
                f"Ready_{name}": np.isfinite(result),
                f"Lab_{name}": result,
            }
            pins["ModelAge"] = (vectors.times[0] - lab.learned_until) / 1e6
        block(**pins)
        found.append([block[f"Out_{name}"] for name in names["Out"]])
    assert block.stayed_within_its_arrays()
    return np.where(np.isnan(vectors.outputs), np.nan, np.array(found, float))  # a PLC holds the last value


def check_structured_text(sensor, folder, single):
    program = program_of(sensor, "sensor")
    export(sensor, "st", folder, single=single)
    source = (folder / "sensor.st").read_text("utf-8")
    names = {side: re.findall(rf"^    {side}_(\w+) : ", source, re.MULTILINE) for side in ("In", "Out")}
    vectors = vectors_of(program, 300)
    found = run_block(FunctionBlock(source, np.float32 if single else np.float64), program, vectors, names)
    assert_agrees(found, program, vectors, single)
    return source


@pytest.mark.parametrize(
    "kinds", [list(SENSORS)[:2] + list(SENSORS)[-2:], list(SENSORS)[2:-2]], ids=["processes", "classic"]
)
def test_structured_text(kinds, tmp_path):
    """Alike sensors go together, because they share most of the parsing."""
    for kind in kinds:
        check_structured_text(SENSORS[kind](), tmp_path, single=False)
    if "pls" in kinds:
        check_structured_text(SENSORS["pls"](), tmp_path, single=True)


def test_a_function_block_rejects_a_result_with_no_number_while_two_samples_wait(tmp_path):
    export(SENSORS["pls"](), "st", tmp_path)
    block, outcomes = FunctionBlock((tmp_path / "sensor.st").read_text("utf-8"), np.float64), []
    usual = {
        f"In_{name}": (port.low + port.high) / 2
        for name, port in program_of(SENSORS["pls"](), "s").inputs.items()
    }
    for pin in ("Sample", "Sample", "Ready", "Ready"):
        for edge in (False, True):
            block(**usual, **{f"{pin}_quality": edge}, Lab_quality=block["Out_quality"], ModelAge=1e4)
        outcomes.append(block["Outcome_quality"])
    assert outcomes[2:] == [3, 0]


def test_a_function_block_matches_each_result_to_its_own_sample(tmp_path):
    export(sensor := SENSORS["pls"](), "st", tmp_path)
    block, tracker = FunctionBlock((tmp_path / "sensor.st").read_text("utf-8"), np.float64), sensor.start()
    ports, start, times = program_of(sensor, "s").inputs, sensor.learned_until / 1e6 + 1e4, []

    def scan(**pins):
        times.append(start + 600 * len(times))
        values = {name: p.low + (p.high - p.low) * (0.3 + len(times) / 100) for name, p in ports.items()}
        pins = {"Sample_quality": False, "Ready_quality": False, "For_quality": 0} | pins
        block(**{f"In_{name}": value for name, value in values.items()}, **pins, ModelAge=1e4)
        return tracker.step(times[-1], {ports[name].name: value for name, value in values.items()}).value

    samples = [(scan(), scan(Sample_quality=True), times[-1])[1:] for _ in range(8)]
    for number, outcome in ((0, 3), (1, 3), (4, 0), (7, 0), (5, 3)):  # unnumbered, forgotten, and overtaken
        estimate, sampled = samples[number - 1]
        if not outcome:
            tracker.lab(sampled, estimate + 0.1)
        scan(Ready_quality=True, For_quality=number, Lab_quality=estimate + 0.1)
        assert block["Outcome_quality"] == outcome
        assert scan() == pytest.approx(block["Out_quality"], abs=1e-9)


@every_sensor
def test_onnx(kind, tmp_path):
    program = program_of(SENSORS[kind](), "sensor")
    files = [path for path in export(program.sensor, "onnx", tmp_path) if path.suffix == ".onnx"]
    for path in files:
        onnx.checker.check_model(path, full_check=True)
    model, *corrections = map(onnxruntime.InferenceSession, files)
    assert json.loads(model.get_modelmeta().custom_metadata_map["inputs"]) == [
        tag.name for tag in program.sensor.tags
    ]
    vectors, wanted = vectors_of(program, 600), list(program.block.outputs)
    inputs, times = vectors.inputs.astype(np.float32), vectors.times / 1e6
    assert model.get_outputs()[0].name == "estimate"
    if not program.has_state:
        assert_agrees(np.hstack(model.run(wanted, {"inputs": inputs})), program, vectors, single=True)
        return
    state, found, seen = np.zeros(model.get_inputs()[1].shape), [], []
    state[0, 1] = times[0] - program.labs[0].learned_until / 1e6
    elapsed = np.diff(times, prepend=0).astype(np.float32)[:, None]
    for rows in np.split(np.arange(len(times)), np.flatnonzero(np.isfinite(vectors.labs[0]))):
        if first := rows[0]:
            lab = {"seconds_ago": times[first - 1] - times[first - LAB_WAIT], "value": vectors.labs[0, first]}
            lab = {name: np.float32([[value]]) for name, value in lab.items()}
            state, _ = corrections[0].run(None, {"state": state, "seen": seen[first - LAB_WAIT][None], **lab})
        fed = {"inputs": inputs[rows], "state": state, "elapsed": elapsed[rows]}
        state, saw, *outputs = model.run(["new_state", "seen_0", *wanted], fed)
        seen.extend(saw)
        found.extend(np.hstack(outputs))
    assert_agrees(np.array(found), program, vectors, single=True)


def test_any_tag_name_becomes_a_distinct_identifier_and_stays_text(tmp_path):
    names = ["反应温度", "int */ #error (* *) ??/", "flow", "FLOW", '=END_IF "a,b" {x} \\', "压力"]
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, len(names))), columns=names)
    frame["*/ step"] = frame.sum(axis=1) + random.normal(0, 0.1, 60)
    sensor = sg.fit(frame, target="*/ step", model="ridge")
    export(sensor, "c", tmp_path / "c", name="2 for")
    expected = pd.read_csv(tmp_path / "c/vectors_out.csv")
    np.testing.assert_allclose(run_c(tmp_path / "c", tmp_path / "c/vectors_in.csv"), expected, atol=1e-9)
    source = check_structured_text(sensor, tmp_path, single=False)
    assert parse_source_code(source).exception is None
    assert "反应温度" in source
    body = ElementTree.parse(tmp_path / "sensor.xml").find(".//{*}body/{*}ST/{*}xhtml").text
    assert body in source


def test_a_linear_model_reads_as_its_equation(tmp_path):
    export(plants.sensor("pls"), "st", tmp_path)
    terms = re.findall(r"([+-] [\d.]+) \* \S+  \(\* (\w+), lag", (tmp_path / "sensor.st").read_text())
    gains = {tag: float(gain.replace(" ", "")) for gain, tag in terms}
    assert gains == pytest.approx({"temperature": 2, "flow": -0.5}, rel=0.1)


def test_an_unknown_language_is_refused(softgauge, tmp_path):
    plants.sensor("pls").save(tmp_path / "m.json")
    assert "c, st, onnx" in softgauge("export", "m.json", "--to", "ladder", "-o", "out", expect=2).stderr
    assert not (tmp_path / "out").exists()
    softgauge("export", "m.json", "--to", "c", "-o", "out", "--float")
    assert "typedef float" in (tmp_path / "out/m.h").read_text()
