"""For scripts/cross. The sampler's own suites weigh samples, which qemu's own work upsets."""
from sample_checks import optimised, sample, share_under


def test_handlers_run_where_the_program_expects(takt, build):
    program = optimised(build, "bystander_stacks.c", "-Wl,-z,now", link=True)
    for scenario in "handlers_keep_their_stack", "handlers_keep_registers", "two_signals_at_once":
        alone = takt.execute(program, scenario)
        sample(takt, program, scenario)
        assert takt.process.stdout == alone.stdout


def test_a_stack_is_whole_without_frame_pointers(takt, build):
    program = optimised(build, "sample_stacks.c", link=True)
    for chain in ("chain", "middle", "inner"), ("realigned", "aligned_frame", "inner"):
        sample(takt, program, chain[0]).assert_clean()
        assert share_under(takt, "_start", "main", *chain, "leaf") > 0
