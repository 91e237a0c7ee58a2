"""The header on a simulated ATmega328P, which has 32 KiB of flash, 2 KiB of RAM, 16-bit int and 32-bit double."""

import re
import shutil
import subprocess

import numpy as np
import pytest

import ibnumba as ib

pytestmark = pytest.mark.skipif(
    not (shutil.which("avr-gcc") and shutil.which("simavr")), reason="needs gcc-avr and simavr"
)

PROGRAM = """
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include "unit.h"
static void put(char letter) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = letter; }
static void say(int number)
{
    put('<');
    for (number++; number; number /= 10) put('0' + number %% 10);
    put('>'), put('\\n');
}
int main(void)
{
    UCSR0B = 1 << TXEN0;
    %s
    cli();
    sleep_mode();
}
"""


@pytest.fixture
def run_on_avr(tmp_path):
    def shell(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def run(design, body, language=("-std=c99",)):
        """The numbers that the program says, its bytes of flash and of RAM, and its symbols."""
        ib.export(design, tmp_path, name="unit")
        (tmp_path / "main.c").write_text(PROGRAM % body)
        shell("avr-gcc", "-mmcu=atmega328p", "-Os", *language, "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main")
        said = re.findall(r"<(\d*)>", shell("simavr", "-m", "atmega328p", "-f", "16000000", "main"))
        text, data, zeros = map(int, shell("avr-size", "main").splitlines()[1].split()[:3])
        return [int(each[::-1] or 0) - 1 for each in said], text + data, data + zeros, shell("avr-nm", "main")

    return run


def for_each_row(kind, rows, body):
    table = ", ".join("{" + ", ".join(map(repr, row)) + "}" for row in rows.tolist())
    return f"""static const {kind} rows[][{rows.shape[1]}] PROGMEM = {{{table}}};
    for (int n = 0; n < {len(rows)}; n++) {{
        {kind} row[{rows.shape[1]}]; memcpy_P(row, rows[n], sizeof row); {body} }}"""


@pytest.mark.parametrize("language", [("-std=c99",), ("-xc++", "-std=c++11")])
def test_readings_that_a_float_would_round(run_on_avr, language):
    readings = 433_920_000 + np.arange(400) % 20 - 10
    design = ib.LearnedIB(np.arange(400) % 20 // 5, readings, levels=4).run()
    body = "say(unit_encode(0, row[0])); say(unit_encode_0(row[0])); say(unit_encode_int(0, row[0]));"
    said = run_on_avr(design, for_each_row("long", readings[:20, None], body), language)[0]
    assert said == np.arange(4).repeat(15).tolist()


def test_floats_beside_a_threshold_and_the_posterior(run_on_avr):
    readings = np.random.default_rng(0).normal(size=(600, 2))
    design = ib.LearnedIB(readings.prod(axis=1) > 0.1, readings, levels=4, receiver="neural", effort=0.2).run()
    near = np.float32([each.thresholds for each in design.quantizers]).T
    rows = np.vstack([near, np.nextafter(near, np.float32(-9)), np.nextafter(near, np.float32(9))]).astype(float)
    body = """int z[] = {unit_encode_0(row[0]), unit_encode(1, row[1])}; double p[2]; unit_fuse(z, p);
        say(z[0]); say(z[1]); say(unit_decide(z)); say((int)(10000 * p[1] + 0.5));"""
    said, indices = np.reshape(run_on_avr(design, for_each_row("double", rows, body))[0], (-1, 4)), design.encode(rows)
    assert (said[:, :2] == indices).all() and (said[:, 2] == design.decide(indices)).all()
    assert said[:, 3] == pytest.approx(10000 * design.fuse(indices)[:, 1], abs=1)


@pytest.fixture(scope="module")
def spectra():
    """As large as the Landsat data: 36 bytes a row, and six states."""
    rng = np.random.default_rng(0)
    states = rng.integers(6, size=1500)
    return states, rng.normal(rng.uniform(90, 130, (6, 36))[states], 25).clip(0, 255).astype(int)


def test_an_additive_receiver_decides_from_flash_without_floating_point(run_on_avr, spectra):
    design = ib.LearnedIB(*spectra, levels=4, receiver="additive", effort=0.1).run()
    body = """int sent[36], received[36]; uint8_t bytes[UNIT_MAX_BYTES];
        for (int m = 0; m < 36; m++) sent[m] = unit_encode_int(m, row[m]);
        int length = unit_pack(sent, bytes);
        unit_unpack(bytes, length, received);
        say(length); say(unit_decide(received));"""
    said, flash, ram, symbols = run_on_avr(design, for_each_row("uint8_t", spectra[1][:100], body))
    assert said[::2] == [9] * 100 and said[1::2] == design.decide(design.encode(spectra[1][:100])).tolist()
    assert flash < 16_000 and ram < 100 and not re.search(r"sf[23i]|__fp_", symbols)


def test_a_sensor_links_only_its_own_thresholds_however_large_the_receiver(run_on_avr, spectra):
    design = ib.LearnedIB(*spectra, levels=16, receiver="neural", effort=0.1).run()
    said, flash, ram, _ = run_on_avr(design, "volatile int reading = 120; say(unit_encode_int_7(reading));")
    assert said == [design.quantizers[7].encode(120)] and flash < 800 and ram == 0
