/* Results of models with aliases, as h5py and xarray see them. */
#include "support/command.h"

#include <signal.h>

static void set_up(void) {
    prepare_folder();
    write_text("m.mo", "model m Real 'a%b'(start = 1), x(unit = \"m\") \"place\", v, w, back;\n"
                       "  Real A[2, 2], B[2, 2];\n"
                       "equation der('a%b') = v; der(v) = -x; x = 'a%b'; w = -v; back = w;\n"
                       "  A = {{1, 2}, {3, 4}} * x; B = A; end m;");
}

TestSuite(aliases, .init = set_up, .fini = leave_scratch);

static void expect_every_name(const char *path) {
    EXPECT(0,
           "%s -c 'import h5py, numpy as np, xarray as xr\n"
           "f, d = h5py.File(\"%s\"), xr.open_dataset(\"%s\", engine=\"netcdf4\")\n"
           "n = len(d.time)\n"
           "t = f[\"time\"][:]\n"
           "assert n >= f.attrs[\"rows\"] > 1\n"
           "for name, values in dict(x=np.cos(t), v=-np.sin(t), back=np.sin(t)).items():\n"
           "  assert np.allclose(f[name][:n], values, atol=1e-3), name\n"
           "  assert (d[name].values == f[name][:n]).all(), name\n"
           "assert (d.B.values[:, 1, 0] == 3 * d.x.values).all()\n"
           "assert [f[name].is_virtual for name in (\"x\", \"back\", \"B\")] == [True] * 3\n"
           "assert d.x.units == \"m\" and d.x.long_name == \"place\"\n"
           "assert not d.encoding[\"unlimited_dims\"]\n"
           "d = d[[\"x\", \"B\"]]\n"
           "d.to_netcdf(\"copy.nc\")\n"
           "assert xr.open_dataset(\"copy.nc\").equals(d)'",
           QD_PYTHON, path, path);
}

Test(aliases, are_datasets_like_any_other) {
    EXPECT(0, "qdevs run m.mo && qdevs run m.mo -o direct.csv && qdevs export m.h5");
    EXPECT(0, "cmp m.csv direct.csv");
    expect_every_name("m.h5");
    EXPECT(0, "qdevs plot m.h5 --record x,back -o m.svg");
    SAYS("m.svg", "back");
}

Test(aliases, go_on_in_a_resumed_run) {
    EXPECT(0, "qdevs run m.mo --interval 0.1 --checkpoint m.ckpt");
    EXPECT(0, "qdevs run m.mo --interval 0.1 --stop 3 --resume m.ckpt && qdevs export m.h5");
    expect_every_name("m.h5");
    qd_table *table = read_csv("m.csv");
    cr_assert_eq(table->row_count, 31);
    qd_table_free(table);
}

Test(aliases, can_be_read_after_a_kill) {
    signal_command("qdevs run m.mo --stop 1e4 --interval 1e-4 --rtol 1e-8 --atol 1e-10",
                   "m.h5.partial", 8 << 20, 0, SIGKILL);
    expect_every_name("m.h5.partial");
}
