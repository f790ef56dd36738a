"""The Thumb emulator of examples/machines, against Unicorn and against the host's C compiler."""

import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

import isobit

MACHINES = Path(__file__).parents[2] / "examples" / "machines"
MEMORY_BYTES, CODE, TRIALS = 0x40000, 0x30000, 8000
RUNNING, BREAKPOINT, UNDEFINED, FAULT = range(4)
ONE_STEP = """
use "thumb.ent";
input before: Rows<Cpu>;
input ram: Rows<Int>;
input registers: Rows<Int>;
node one: Rows<Int> { domain = 1; }
node paper: Rows<Int as u8> { domain = 1; }
node core: thumb@1 {
    steps <- one.result; before <- before; ram <- ram; registers <- registers; console <- paper.result; burst = 1;
}
output after <- core.after;
output new_ram <- core.ram;
output new_registers <- core.registers;
"""


def is_comparable(op):
    """Not if the architecture leaves it unpredictable or lacks it, or it calls on the world outside."""
    is_empty_list = op & 0xF0FF == 0xC000 or op in (0xB400, 0xBC00)
    is_odd_branch = op >> 8 == 0x47 and (op & 7 or op == 0x47F8)
    is_odd_state_change = op >> 6 == 0xB640 >> 6 and op not in (0xB662, 0xB672)
    is_hint_or_call = op >> 8 in (0xBE, 0xDF) or (op >> 8 == 0xBF and op != 0xBF00)
    is_only_in_later_cores = op & 0xF500 == 0xB100 or op >= 0xE800  # cbz and Thumb-2, which Unicorn runs
    return not (is_empty_list or is_odd_branch or is_odd_state_change or is_hint_or_call or is_only_in_later_cores)


def random_instruction(rng):
    kind = rng.random()
    if kind < 0.03:
        return 0xF000 | rng.getrandbits(11), 0xD000 | rng.getrandbits(14)  # bl
    if kind < 0.06:
        number, special = rng.randrange(13), rng.choice([0, 8, 16, 20])
        return rng.choice([(0xF380 | number, 0x8800 | special), (0xF3EF, 0x8000 | number << 8 | special)])
    op = rng.choice(
        [rng.getrandbits(16), 0x4000 | rng.getrandbits(11), rng.getrandbits(16), 0xB000 | rng.getrandbits(12)]
    )
    return (op, 0xBF00) if is_comparable(op) else random_instruction(rng)


def random_word(rng):
    edge = rng.choice([0, 1, 31, 32, 33, 255, 256, 2**31 - 1, 2**31, 2**32 - 1])
    return rng.choice([edge, rng.getrandbits(32), rng.getrandbits(6), rng.getrandbits(14) * 4, rng.getrandbits(14) * 4])


class Reference:
    def __init__(self, unicorn, ram):
        self.unicorn, self.names, self.ram = unicorn, unicorn.arm_const, ram.tobytes()
        self.core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.core.ctl_set_cpu_model(self.names.UC_CPU_ARM_CORTEX_M0)
        self.core.mem_map(0, MEMORY_BYTES)
        self.core.mem_write(0, self.ram)
        self.core.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self.note_access)
        self.numbers = [getattr(self.names, f"UC_ARM_REG_R{number}") for number in range(15)]
        self.start = self.core.context_save()

    def note_access(self, core, kind, address, size, value, user):
        self.is_misaligned |= address % size != 0  # which Unicorn allows, and ARMv6-M does not

    def step(self, pc, registers, flags):
        """Gives the status, the registers with the pc, the flags and the memory."""
        core, status, self.is_misaligned = self.core, RUNNING, False
        core.context_restore(self.start)
        for number, value in zip(self.numbers, registers, strict=True):
            core.reg_write(number, value)
        core.reg_write(self.names.UC_ARM_REG_APSR_NZCV, flags << 28)
        try:
            core.emu_start(pc | 1, 1, count=1)
        except self.unicorn.UcError as error:
            if core.reg_read(self.names.UC_ARM_REG_PC) == pc:  # otherwise it is the next fetch that fails
                status = UNDEFINED if error.errno == self.unicorn.UC_ERR_INSN_INVALID else FAULT
        after = [core.reg_read(number) for number in (*self.numbers, self.names.UC_ARM_REG_PC)]
        after[13] &= ~3
        ram = core.mem_read(0, MEMORY_BYTES)
        if ram != self.ram:
            core.mem_write(0, self.ram)
        return FAULT if self.is_misaligned else status, after, core.reg_read(self.names.UC_ARM_REG_APSR_NZCV) >> 28, ram


def test_random_instructions_match_unicorn():
    unicorn, rng = pytest.importorskip("unicorn"), random.Random(6)
    ram = np.frombuffer(bytearray(rng.randbytes(MEMORY_BYTES)), "i4")
    places = [CODE + 6 * trial for trial in range(TRIALS)]
    for pc in places:
        ram.view("u2")[pc // 2 : pc // 2 + 2] = random_instruction(rng)
    reference, scene = Reference(unicorn, ram), isobit.Scene(MACHINES / "step.esn", source=ONE_STEP, backend="cpu")
    cpu = np.zeros(1, [(name, "i4") for name in ("pc", "n", "z", "c", "v", "status")])
    counts = [0] * 4
    for pc in places:
        registers, flags = [random_word(rng) for _ in range(15)], rng.getrandbits(4)
        registers[13] = rng.getrandbits(14) * 4
        cpu[0] = pc, -(flags >> 3), ~flags & 4, flags >> 1 & 1, -(flags & 1), RUNNING
        result = scene.run(before=cpu, ram=ram, registers=np.uint32(registers + [0] * 5).view("i4"))
        next_pc, n, z, c, v, status = result["after"][0].tolist()
        wanted, what = (
            reference.step(pc, registers, flags),
            ram.view("u2")[pc // 2 : pc // 2 + 2].byteswap().tobytes().hex(),
        )
        assert status == wanted[0], what
        counts[status] += 1
        if status == RUNNING:
            assert [*result["new_registers"][:15].view("u4").tolist(), next_pc & 0xFFFFFFFE] == wanted[1], what
            assert (n < 0) * 8 + (z == 0) * 4 + c * 2 + (v < 0) == wanted[2], what
            assert result["new_ram"].tobytes() == wanted[3], what
    assert counts[RUNNING] > TRIALS * 0.7 and counts[FAULT] and counts[UNDEFINED]


def run_image(path, *options):
    command = [os.environ["ISOBIT"], "run", MACHINES / "thumb.esn", "--in", f"image={path}", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_console_and_breakpoint(tmp_path):
    code = 0x2068, 0xDF00, 0x3001, 0xDF00, 0xBE00  # movs r0, 'h'; svc; adds r0, 1; svc; bkpt
    (tmp_path / "image").write_bytes(np.uint32([MEMORY_BYTES, 9]).tobytes() + np.uint16(code).tobytes())
    assert run_image(tmp_path / "image", "--out", "text=bin:-").stdout == "hi"
    assert f"status: {BREAKPOINT}" in run_image(tmp_path / "image", "--print", "cpu").stdout


def test_image_must_fit(tmp_path):
    (tmp_path / "image").write_bytes(bytes(MEMORY_BYTES + 1))
    assert "is outside memory" in run_image(tmp_path / "image").stderr


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_c_program(tmp_path, level):
    source, script = MACHINES / "primes.c", MACHINES / "thumb.ld"
    for command in (
        ["cc", "-O2", source, "-o", "host"],
        ["arm-none-eabi-gcc", "-mcpu=cortex-m0", level, "-ffreestanding", "-nostdlib", "-T", script, source, "-lgcc"],
        ["arm-none-eabi-objcopy", "-O", "binary", "a.out", "image"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    wanted = subprocess.check_output(tmp_path / "host", text=True)
    assert "primes: 9592" in wanted
    assert run_image(tmp_path / "image", "--backend", "cpu", "--out", "text=bin:-").stdout == wanted
