"""A run's results do not depend on how busy the machine is."""

from concurrent.futures import ThreadPoolExecutor

from replaying import replay, router, stream


def test_ten_runs_alone_or_all_at_once_give_the_same_bytes(tmp_path):
    config = router(*["100G"] * 3, switch="qos = roce-lossless\nbuffer = 2MiB")
    inputs = [(f"swp{n}", stream(n, 3, 400, 4096, dscp=dscp)) for n in (1, 2) for dscp in (0, 26)]

    def run(number):
        folder = tmp_path / str(number)
        folder.mkdir()
        return replay(folder, config, inputs)

    alone = run(0)
    assert alone.drops and alone.ports["swp3"]["ecn_marked"]
    with ThreadPoolExecutor(9) as pool:
        for crowded in pool.map(run, range(1, 10)):
            assert crowded.files() == alone.files()
