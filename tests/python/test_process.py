"""Threads, callbacks, signals, forks and memory. No test depends on timing: each long call would go on for hours."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import COUNTER

import isobit

FOREVER = 2**31 - 1


def test_import_is_light(run_python):
    script = """
        import sys
        before = set(sys.modules)
        import isobit
        print(sorted(set(sys.modules) - before))"""
    assert run_python(script) == "['isobit', 'isobit._native']"


def test_threads_give_the_serial_results(kernels, gain, counter):
    def work(n):
        own, x, y = isobit.Scene(source=COUNTER), np.full(5000, n, np.float32), np.zeros(5000, np.float32)
        for _ in range(50):
            kernels.saxpy(1, x, y)
            counter.run()
            assert (gain.run(photo=x.reshape(50, 50, 2), gain=n)["result"] == n * n + 1).all()
        return y[-1], own.run(frames=4, step=n)["result"][0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [(50 * n, 4 * n + 6) for n in range(8)]
    assert counter.state["count.result"][0] == sum(range(401))


def test_every_call_may_race_with_every_other(counter):
    calls = [
        counter.run, counter.reset, counter.cancel, counter.explain, lambda: counter.reload(source=COUNTER),
        lambda: counter.request("zeros.result"), lambda: setattr(counter, "state", counter.state),
        lambda: counter.params,
    ]  # fmt: skip

    def work(call):
        for _ in range(30):
            try:
                call()
            except isobit.Cancelled:
                pass

    with ThreadPoolExecutor(len(calls)) as pool:
        list(pool.map(work, calls))
    counter.reset()
    assert counter.run()["result"][0] == 1


def test_cancel_from_another_thread(kernels, counter):
    y = np.zeros(1, np.float32)
    for owner, call in (kernels, lambda: kernels.spin(2**62, y)), (counter, lambda: counter.run(steps=FOREVER)):
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(call)
            while not threading.Event().wait(0.01) and not running.done():
                owner.cancel()
        assert isinstance(running.exception(), isobit.Cancelled)
        owner.cancel()  # with nothing under way
    kernels.spin(1, y)
    assert counter.frame == 0 and counter.run(steps=0)["result"][0] == 1


def test_a_callback_cannot_enter_its_own_object(gain, kernels):
    class Meddler:
        def __init__(self, action):
            self.action = action

        def __dlpack__(self, **options):
            self.action()

    for action in gain.run, gain.reset, lambda: gain.reload(source=COUNTER):
        with pytest.raises(isobit.ArgumentError, match="`photo`.*inside one of its own calls"):
            gain.run(photo=Meddler(action))
    y = np.ones(1, np.float32)
    with pytest.raises(isobit.ArgumentError, match="`x`.*inside one of its own calls"):
        kernels.saxpy(1, Meddler(lambda: kernels.saxpy(1, [1], y)), y)


def test_a_callback_may_change_an_earlier_argument(kernels):
    x, y = np.ones(4, np.float32), np.zeros(4, np.float32)
    kernels.saxpy(1, x, y)

    class Reshaper:
        def __dlpack__(self, **options):
            x.shape = (2, 1, 2)
            return y.__dlpack__(**options)

    kernels.saxpy(1, x, Reshaper())
    assert list(y) == [2] * 4


PRELUDE = """
        import os, signal, threading, time
        import numpy as np
        import isobit

        kernels, counter, y = isobit.load(source=KERNELS), isobit.Scene(source=COUNTER), np.zeros(1, np.float32)
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def interrupt(call):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call()
            except BaseException as error:
                print(type(error).__name__, flush=True)
"""


def test_ctrl_c(run_python):
    script = """
        interrupt(lambda: kernels.spin(2**62, y))
        signal.signal(signal.SIGINT, signal.default_int_handler)  # which removes isobit's
        interrupt(lambda: counter.run(steps=2**31 - 1))
        idle = isobit.Scene(source="node n: Rows<Int> { domain = 1; } output n <- n.result;")
        interrupt(lambda: idle.run(frames=2**62))
        kernels.spin(1, y)
        print(counter.run(steps=0)["result"][0])"""
    assert run_python(PRELUDE + script).split() == ["KeyboardInterrupt"] * 3 + ["1"]


def test_a_handler_that_returns_ends_a_launch_and_not_a_frame(run_python):
    script = """
        signal.signal(signal.SIGINT, lambda *_: print("handled"))
        interrupt(lambda: kernels.spin(2**62, y))
        source = COUNTER.replace("param steps: Int = 0", "param steps: Int = 2147483647")
        slow = isobit.Scene(source=source)
        signal.signal(signal.SIGINT, lambda *_: slow.set(steps=0))
        interrupt(lambda: print(slow.run(frames=2)["result"][0]))"""
    assert run_python(PRELUDE + script).split() == ["handled", "Cancelled", "3"]


def test_ctrl_c_while_waiting_for_a_turn_and_exit_during_a_run(run_python):
    script = """
        threading.Thread(target=kernels.spin, args=(2**62, y), daemon=True).start()
        def launch_until_blocked():
            while True:
                kernels.spin(1, np.zeros(1, np.float32))
        interrupt(launch_until_blocked)"""
    assert run_python(PRELUDE + script) == "KeyboardInterrupt"


def test_fork(run_python):
    script = """
        x, z = np.ones(1 << 18, np.float32), np.zeros(1 << 18, np.float32)
        kernels.saxpy(1, x, z)
        counter.run()
        busy, entered = isobit.load(source=KERNELS), threading.Event()
        class Signal:
            def __dlpack__(self, **options):
                entered.set()
                return y.__dlpack__(**options)
        threading.Thread(target=busy.spin, args=(2**62, Signal()), daemon=True).start()
        entered.wait()
        if not os.fork():
            kernels.saxpy(1, x, z)
            print(z.min(), counter.run()["result"][0], isobit.Scene(source=COUNTER).run(step=7)["result"][0])
            interrupt(lambda: busy.spin(1, y))
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            time.sleep(0.3)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            interrupt(lambda: kernels.spin(2**62, y))
            os._exit(0)
        print(os.wait()[1], z.max())"""
    assert run_python(PRELUDE + script).split() == ["2.0", "3", "7", "RunError", "KeyboardInterrupt", "0", "1.0"]


def test_memory_stays_flat(run_python):
    script = """
        import gc, sys
        import numpy as np
        import isobit

        photo, y = np.ones((8, 8, 2)), np.zeros(128, np.float32)

        def attempt(call, *arguments, **keywords):
            try:
                call(*arguments, **keywords)
            except isobit.Error:
                pass

        def measure(rounds):
            for _ in range(rounds):
                scene, counter = (isobit.Scene(source=text, backend="interp") for text in (GAIN, COUNTER))
                kernels = isobit.load(source=KERNELS, backend="interp")
                scene.request("lit.result")
                for value in photo, photo[0], None:
                    attempt(scene.run, photo=value, gain=np.float32(2))
                    attempt(scene.run, out={"result": value})
                    attempt(kernels.saxpy, np.float32(1), value, y=y)
                counter.explain(step="2")
                attempt(counter.run, 3, step=2**30)
                counter.state = counter.state
                attempt(isobit.Scene, source="nonsense")
            gc.collect()
            with open("/proc/self/statm") as sizes:
                return int(sizes.read().split()[1]), sys.getallocatedblocks(), sys.getrefcount(photo)

        (pages, blocks, references), after = measure(100), measure(1000)
        print(after[0] - pages < 200, after[1] - blocks < 500, after[2] == references)"""
    assert run_python(script) == "True True True"
