import math

from hypothesis import given
from hypothesis import strategies as st

from gpu_pipeline.season.hardware import Machine, Slot, plan_slots

H100 = Machine(cores=16, memory_bytes=128e9, gpus=1, gpu_model="H100")


def test_one_worker_a_core_and_more_threads_for_fewer_games():
    machine = Machine(cores=8, memory_bytes=64e9)
    assert plan_slots(machine, 100, "auto") == [Slot(1)] * 8
    assert plan_slots(machine, 3, "auto") == [Slot(3), Slot(3), Slot(2)]


def test_memory_limits_the_workers():
    assert plan_slots(Machine(cores=8, memory_bytes=3.2e9), 100, "auto") == [Slot(4)] * 2


def test_a_gpu_is_shared_by_more_games_than_it_has_engines():
    assert H100.nvdec_streams == 8
    assert plan_slots(H100, 100, "auto") == [Slot(1, 1 / 16)] * 16
    assert plan_slots(H100, 100, "cpu") == [Slot(1)] * 16


def test_cores_beyond_a_small_gpu_work_alone_unless_cuda_is_demanded():
    machine = Machine(cores=12, memory_bytes=64e9, gpus=1, gpu_model="T4")
    assert plan_slots(machine, 100, "auto") == [Slot(1, 0.1666)] * 6 + [Slot(1)] * 6
    assert plan_slots(machine, 100, "cuda") == [Slot(2, 0.1666)] * 6
    assert plan_slots(Machine(cores=12, memory_bytes=64e9), 100, "cuda") == []


@given(
    st.integers(0, 256), st.integers(0, 8), st.integers(1, 300), st.sampled_from(["auto", "cuda"])
)
def test_no_machine_is_oversubscribed(cores, gpus, games, device):
    slots = plan_slots(Machine(cores=cores, memory_bytes=1e12, gpus=gpus), games, device)
    assert len(slots) <= games
    assert sum(slot.cores for slot in slots) == (cores if slots else 0)
    assert all(slot.cores >= 1 for slot in slots)
    if shares := [slot.gpu_share for slot in slots if slot.gpu_share]:
        assert len(shares) <= gpus * math.floor(1 / shares[0])
