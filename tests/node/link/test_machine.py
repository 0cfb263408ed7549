from asconlink_common.clock import Clock
from asconlink_node.link.machine import Machine

SERIAL = {"sys/firmware/devicetree/base/serial-number": "10000000abcdef01\0"}


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Machine(Clock(), root)


def test_a_pi_reports_its_temperature_and_undervoltage(tmp_path):
    files = {
        "proc/sys/kernel/random/boot_id": "a-boot\n",
        "sys/class/thermal/thermal_zone0/temp": "48312\n",
        "sys/devices/platform/soc/soc:firmware/get_throttled": "50005\n",  # reading it would make the kernel warn
        "sys/class/hwmon/hwmon0/name": "cpu_thermal\n",
        "sys/class/hwmon/hwmon1/name": "rpi_volt\n",
        "sys/class/hwmon/hwmon1/in0_lcrit_alarm": "0\n",
    }
    pi = machine(tmp_path, SERIAL | files)
    vitals = pi.vitals()
    assert (pi.boot, vitals["temperature_mc"], vitals["throttled"]) == ("a-boot", 48312, 0)
    assert vitals["board"] not in (None, 0x10000000ABCDEF01)


def test_an_alarm_is_bit_0_and_a_garbage_temperature_is_absent(tmp_path):
    files = {
        "sys/class/hwmon/hwmon1/name": "rpi_volt\n",
        "sys/class/hwmon/hwmon1/in0_lcrit_alarm": "1\n",
        "sys/class/thermal/thermal_zone0/temp": "4294967\n",
    }
    vitals = machine(tmp_path, SERIAL | files).vitals()
    assert (vitals["temperature_mc"], vitals["throttled"]) == (None, 1)


def test_without_the_voltage_monitor_the_supply_is_unknown(tmp_path):
    assert machine(tmp_path, SERIAL).vitals()["throttled"] is None


def test_another_machine_reports_only_its_process(tmp_path):
    vitals = machine(tmp_path, {}).vitals()
    assert (vitals["board"], vitals["temperature_mc"], vitals["throttled"]) == (None, None, None)
    assert vitals["cpu_us"] > 0
    assert vitals["memory_bytes"] > 2**20
