"""One step of exported C beside emlearn's code for the same network, and its size on a Cortex-M4."""

import shutil
import subprocess
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import emlearn
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPRegressor

import softgauge as sg
from benchmarks.timing import show
from softgauge.export import export
from softgauge.simulators.column import TARGET, column

DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "{header}"
int main(void) {{
    static float rows[1024][{inputs}];
    float out[8], total = 0;
    double best = 1e9;
    for (int i = 0; i < 1024; i++) for (int j = 0; j < {inputs}; j++) rows[i][j] = rand() / (float)RAND_MAX;
    for (int round = 0; round < 40; round++) {{
        clock_t start = clock();
        for (int i = 0; i < 20000; i++) {{ {call}; total += out[0]; }}
        double spent = (double)(clock() - start) / CLOCKS_PER_SEC / 20000;
        if (spent < best) best = spent;
    }}
    printf("%g %g", best, total);
}}
"""
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"]


def timed(folder, sources, **parts):
    (folder / "driver.c").write_text(DRIVER.format(**parts))
    subprocess.run(
        ["cc", "-O2", "-w", f"-I{emlearn.includedir}", "driver.c", *sources, "-lm"], cwd=folder, check=True
    )
    return float(subprocess.check_output([folder / "a.out"]).split()[0])


def size_on_a_cortex_m4(name, sensor, folder):
    export(sensor, "c", folder, single=True)
    subprocess.run(
        ["arm-none-eabi-gcc", *CORTEX_M4, "-fstack-usage", "-c", "sensor.c"], cwd=folder, check=True
    )
    flash = subprocess.check_output(["arm-none-eabi-size", "sensor.o"], cwd=folder, text=True).split()[6]
    stack = max(int(line.split()[-2]) for line in (folder / "sensor.su").read_text().splitlines())
    state = next(
        line for line in (folder / "sheet.txt").read_text().splitlines() if line.startswith("State")
    ).split()[1]
    print(f"Cortex-M4, {name}: {int(flash):,} bytes of flash, {stack:,} of stack, {state} of state")


def main():
    np.seterr(all="warn", under="ignore")  # importing emlearn makes every underflow an error
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name, chdir(name):  # emlearn builds in the working folder
        folder = Path(name)
        for inputs, layers in ((5, (8,)), (10, (20,)), (20, (32, 16))):
            X, y = make_friedman1(400, inputs, noise=0.5, random_state=0)
            settings = {"hidden_layer_sizes": layers, "max_iter": 5}
            sensor = sg.fit(
                pd.DataFrame(X).add_prefix("x").assign(y=y), target="y", model="bp", settings=settings
            )
            export(sensor, "c", folder, single=True)
            ours = timed(
                folder,
                ["sensor.c"],
                header="sensor.h",
                inputs=inputs,
                call="sensor_predict(rows[i % 1024], out)",
            )
            peer = MLPRegressor(hidden_layer_sizes=layers, activation="tanh", max_iter=50).fit(
                X, (y - y.mean()) / np.std(y)
            )
            emlearn.convert(peer, method="loadable", return_type="regressor").save(
                file=str(folder / "peer.h"), name="peer"
            )
            theirs = timed(
                folder,
                [],
                header="peer.h",
                inputs=inputs,
                call=f"out[0] = peer_regress1(rows[i % 1024], {inputs})",
            )
            show(
                f"C step, {inputs} x {' x '.join(map(str, layers))}, with checks",
                ours,
                "emlearn, network only",
                theirs,
            )
        if shutil.which("arm-none-eabi-gcc"):
            size_on_a_cortex_m4("that last network", sensor, folder)
            for family in ("pls", "auto"):
                size_on_a_cortex_m4(
                    f"the demo, {family}", sg.fit(*column(1000), TARGET, model=family), folder
                )
