/* One run on several ranks, through MPI itself. */
#include "support/command.h"

TestSuite(ranks, .init = prepare_folder);

#define PHOLD QD_SOURCE_DIR "/bench/parallel/phold.c --set sites=2048 --set events=1"

Test(ranks, check_tells_how_far_a_model_divides_and_what_binds_it) {
    EXPECT(0, "qdevs check " PHOLD " --set lookahead=0.25 --json");
    cr_assert(printed("parallelism.processes") == 4 && printed("parallelism.lookahead") == 0.25);
    cr_assert_float_eq(printed("parallelism.speed_up"), 4, 0.3);
    EXPECT(0, "qdevs check " PHOLD " --set lookahead=1e-9");
    SAYS("out", "it does not divide: site[1] is in 100 % of the model that is coupled without");
}

#ifdef QD_MPIEXEC
Test(ranks, write_the_result_of_one_core) {
    EXPECT(0, "qdevs run " PHOLD " --processes 1 --output one.csv");
    EXPECT(0, MPIEXEC " -n 3 qdevs run " PHOLD " --output three.csv");
    EXPECT(0, "cmp one.csv three.csv");
    EXPECT(2, MPIEXEC " -n 1 qdevs run ball.mo : -n 1 qdevs run ball.mo --set e=0.5");
    SAYS("err", "rank 1 was given other options");
}

/* The second rank runs in a shell that kills it once there is a checkpoint. */
Test(ranks, leave_the_earlier_result_and_a_checkpoint_if_one_dies) {
#define LONG_RUN "qdevs run " PHOLD " --stop 1e9 --interval 1e7 --checkpoint c.ckpt --every 0.01"
    write_text("doomed",
               LONG_RUN " &\nuntil [ -e c.ckpt ]; do sleep 0.02; done\nkill -9 $!\nexit 1\n");
    write_text("phold.h5", "earlier");
    cr_assert_neq(shell(MPIEXEC " -n 1 " LONG_RUN " : -n 1 sh doomed"), 0);
    cr_assert_str_eq(text_of("phold.h5"), "earlier");
    cr_assert(exists("c.ckpt") && exists("phold.h5.partial"));
}
#endif
