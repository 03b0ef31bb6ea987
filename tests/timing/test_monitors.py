import threading

import pytest

from peakbench.timing import monitors


def counter(seconds):
    """300 W, on a counter that moves ten times a second and is read more often."""
    return [(tick / 50, 30.0 * (tick // 5)) for tick in range(int(seconds * 50))]


def test_power_comes_from_whole_steps_of_the_energy_counter():
    assert monitors.power_between_steps(counter(2.07)) == pytest.approx(300)


def test_a_short_window_gives_no_energy_figure():
    assert monitors.power_between_steps(counter(0.5)) is None
    assert monitors.power_between_steps([]) is None


@pytest.mark.parametrize(
    ("own", "busy", "usable", "loaded"),
    [(4.0, 4.0, 4, False), (1.0, 2.0, 4, True), (2.0, 4.0, 2, False)],
    ids=["alone", "a neighbour", "others outside our quota"],
)
def test_load_is_other_peoples_time_on_our_cpus(monkeypatch, own, busy, usable, loaded):
    readings = iter([(0.0, 0.0, 0.0), (1.0, own, busy)])
    monkeypatch.setattr(monitors.CpuMonitor, "_counters", staticmethod(lambda: next(readings)))
    monkeypatch.setattr(monitors, "allowed_cpus", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(monitors, "usable_cpus", lambda: usable)
    with monitors.CpuMonitor() as monitor:
        pass
    assert (monitor.loaded, monitor.busy_cpus) == (loaded, own)


class Sensors:
    """Says when it has been read."""

    def __init__(self):
        self.read, self.energy_read = threading.Event(), threading.Event()

    def readings(self):
        self.read.set()
        return {"clock_mhz": 1500, "power_w": None}

    def throttle_reasons(self):
        return {"power cap"}

    def energy_j(self):
        self.energy_read.set()

    def processes(self):
        return 1


def test_a_window_too_short_for_a_poll_still_has_a_reading(monkeypatch):
    monkeypatch.setattr(monitors, "perf_counter", lambda: 0.0)
    sensors = Sensors()
    with monitors.GpuMonitor(sensors, energy=False) as monitor:
        monitor.poll()
        assert not sensors.read.is_set()
    assert (monitor.medians(), monitor.throttle_reasons) == ({"clock_mhz": 1500}, {"power cap"})


@pytest.mark.parametrize("energy", [False, True])
def test_a_long_batch_is_watched_while_it_runs(energy):
    sensors = Sensors()
    with monitors.GpuMonitor(sensors, energy):
        assert sensors.read.wait(60)
    assert sensors.energy_read.is_set() == energy
