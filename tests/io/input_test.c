#include "support/faults.h"
#include "support/scratch.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/table.h>
#include <stdio.h>
#include <string.h>

static qd_system *model;
static qd_error error;

static void set_up(void) {
    enter_scratch();
    model = read_model(
        "model m input Real u(unit = \"V\"); input Boolean on[2]; parameter Real k = 1; Real x;"
        "equation der(x) = if on[2] then k * u else 0; end m;");
}

static void tear_down(void) {
    qd_system_free(model);
    leave_scratch();
}

TestSuite(input, .init = set_up, .fini = tear_down);

static qd_table *read_table(const char *text) {
    write_text("in.csv", text);
    return qd_table_read("in.csv", model, &error);
}

Test(input, reads_the_same_however_it_was_saved) {
    static const char *const forms[] = {
        "time,u,on[2]\n0,1.5,0\n0.5,-2000,1\n",
        "\xEF\xBB\xBFtime,u,on[2]\r\n0,1.5,0\r\n0.5,-2000,1",
        "time;u;on[2]\r0;1,5;0\r0,5;-2e3;1\r",
        "time\tu\ton[2]\n0\t1.5\tFALSE\n.5\t-2000\tTrue\n",
        "\"time\",\"u\",\"on[2]\"\n\"0\",\" 1.5\",\"0\"\n\"0.5\",\"-2000\",\"1\"\n",
        "Bench 3, day 2; raw\n\nTime (s), u [V], on[2],,\n,,\n0, 1.5, 0,,\n\n0.5, -2000, 1\n,,\n",
        "u,remark,t,on[2]\n1.5,\"cold, \"\"dry\"\"\",0,0\n-2000,,0.5,1\n",
        "TIME,U,On[2]\n0,1.5,0\n0.5,\u22122000,1\n",
        "time,u,on[2]\nms,mV,-\n0,1500,0\n500,-2e6,1\n",
        "Time;u;on[2]\n[s];[kV];\n0;0,0015;0\n0,5;\u22122;1\n",
        "time_ms,U,u,on[2]\n0,7,1.5,0\n500,7,-2000,1\n",
        "Date,t / ms,u (J/(A.s)),on[2]\n2024-01-01,0,1.5,0\n2024-01-01,500,-2000,1\n",
        "# seconds,u,on[2]\n0,1.5,0\n0.5,-2000,1\n",
    };
    for (size_t i = 0; i < QD_COUNT(forms); i++) {
        qd_table *table = read_table(forms[i]);
        cr_assert(table, "form %zu: %s", i, error.message);
        cr_assert(table->row_count == 2 && table->column_count == 2, "form %zu", i);
        cr_assert(strcmp(table->names[0], "u") == 0 && strcmp(table->names[1], "on[2]") == 0);
        const double *values = table->values;
        cr_assert(table->times[0] == 0 && table->times[1] == 0.5 && values[0] == 1.5 &&
                      values[1] == 0 && values[2] == -2000 && values[3] == 1,
                  "form %zu", i);
        qd_table_free(table);
    }
}

Test(input, counts_dates_from_the_first) {
    qd_table *table = read_table("Timestamp;u\n2024-02-28;1\n2024-02-28 06:30;1\n"
                                 "2024-03-01T00:00:01,25Z;1\n2024-03-01T03:00:00+02:00;1\n");
    cr_assert(table, "%s", error.message);
    const double *t = table->times;
    cr_assert(t[0] == 0 && t[1] == 6.5 * 3600 && t[2] == 48 * 3600 + 1.25 && t[3] == 49 * 3600);
    cr_assert(qd_table_first_date(table) == 1709078400);
    qd_table_free(table);
}

Test(input, refuses_a_fault_with_its_row) {
    static const char *const faults[][2] = {
        {"time,u\n01/02/2024,1\n", "row 2: '01/02/2024' is not a time"},
        {"time,u\n2023-02-28,1\n2023-02-30,1\n", "row 3: '2023-02-30' is not a time"},
        {"time,u\r\n\r\n1,1\r\n0,2\r\n", "row 4: time runs backwards, from 1 to 0"},
        {"time,u,x\n0,,1\n", "row 2: there is no value for u"},
        {"time,u\n0,1\n1\n", "row 3: there is no value for u"},
        {"time,u\n0,1,5\n", "row 2: there are 3 cells, but the header has 2"},
        {"time,u\n0,nan\n", "row 2: 'nan' is not a number"},
        {"time,u\n0,1e999\n", "row 2: '1e999' is not a number"},
        {"time;u\n0;1.234,5\n", "row 2: '1.234,5' is not a number"},
        {"time;u\n0;1,5\n1;1.234\n", "row 2: a number has a comma, but one in row 3 has a point"},
        {"time,u\n0,\"1,234\"\n", "row 2: a comma may mark decimals or thousands"},
        {"time (m),u\n0,1\n", "row 1: time is in m here, which cannot be converted"},
        {"time,u\ns,mA\n0,1\n",
         "row 2: u is in mA here, which cannot be converted to the model's V"},
        {"time,u (V)\ns,mV\n0,1\n", "row 2: u is in mV here, but in V in the header"},
        {"time,u (\xB5V)\n0,1\n", "row 1: the unit of u is not in UTF-8"},
        {"time,u\n0,V\n", "row 2: 'V' is not a number"},
        {"time,u,u\n0,1,2\n", "row 1: there are two columns named u"},
        {"u,x\n0,1\n", "row 1: the header has no column named time"},
        {"sample,u\n0,1\n", "row 1: the header has no column named time"},
        {"time,u\n", "row 1: there are no rows below the header"},
        {"0,1\n1,2\n", "has no header"},
        {"", "has no header"},
    };
    for (size_t i = 0; i < QD_COUNT(faults); i++) {
        cr_assert_null(read_table(faults[i][0]), "%s", faults[i][0]);
        cr_assert(error.status == QD_REFUSED && strstr(error.message, faults[i][1]), "%s",
                  error.message);
    }
}

/* What a value under `unit` comes to in a model that has its `own`; NaN if it is refused. */
static double converted(const char *unit, const char *own, double value) {
    char text[256];
    (void)snprintf(text, sizeof text, "model m input Real u(unit = \"%s\"); end m;", own);
    qd_system *system = read_model(text);
    (void)snprintf(text, sizeof text, "time,u (%s)\n0,%g\n", unit, value);
    write_text("in.csv", text);
    qd_table *table = qd_table_read("in.csv", system, &error);
    double result = table ? *table->values : NAN;
    qd_table_free(table);
    qd_system_free(system);
    return result;
}

Test(input, converts_units) {
    static const struct {
        const char *unit, *own;
        double value, expected;
    } cases[] = {
        {"°C", "degC", 21.5, 21.5},
        {"°C", "K", 20, 293.15},
        {"°F", "degC", 212, 100},
        {"µg/mL", "mg/L", 3, 3},
        {"ng/ml", "mg/L", 1500, 1.5},
        {"km/h", "m/s", 36, 10},
        {"m s^-2", "m/s2", 2, 2},
        {"m³/h", "L/min", 6, 100},
        {"rpm", "rad/s", 30, M_PI},
        {"kWh", "J", 1, 3.6e6},
        {"mbar", "Pa", 1013, 101300},
        {"%", "1", 25, 0.25},
        {"kJ/(kg·°C)", "J/(kg.K)", 4, 4000},
        {"mM", "mol/m3", 2, 2},
        {"Hours", "min", 2, 120},
        {"kΩ", "Ohm", 4.7, 4700},
        {"sheep", "sheep", 7, 7},
        {"UG/ML", "mg/L", 3, 3},
        {"KPA", "kPa", 3, 3},
    };
    for (size_t i = 0; i < QD_COUNT(cases); i++)
        cr_assert_float_eq(converted(cases[i].unit, cases[i].own, cases[i].value),
                           cases[i].expected, 1e-15 * cases[i].expected, "%s", cases[i].unit);
    cr_assert(isnan(converted("Hz", "rad/s", 1)) && isnan(converted("MV", "mV", 1)) &&
              isnan(converted("goats", "sheep", 1)));
}

Test(input, has_its_times_in_the_unit_of_the_model) {
    static const struct {
        const char *declarations;
        double time;
        bool is_implied;
    } cases[] = {
        {"", 7200, false},
        {"parameter Real k(unit = \"1/h\") = 1;", 2, true},
        {"parameter Real T(unit = \"min\") = 1, q(unit = \"L/min\") = 1;", 120, true},
        {"parameter Real k(unit = \"1/h\") = 1, P(unit = \"W\") = 1;", 7200, false},
        {"parameter Real q(unit = \"m3/h\") = 1;", 7200, false},
        {"Real n(unit = \"1/min\") = 60 * time;", 7200, false},
        {"annotation(experiment(__qdevs_TimeUnit = \"d\"));", 1 / 12.0, false},
    };
    write_text("hours.csv", "time (h),u\n0,1\n2,1\n");
    write_text("dates.csv", "date,u\n2024-01-01,1\n2024-01-01 02:00,1\n");
    for (size_t i = 0; i < 2 * QD_COUNT(cases); i++) {
        char text[256];
        (void)snprintf(text, sizeof text, "model m input Real u; %s end m;",
                       cases[i / 2].declarations);
        qd_system *system = read_model(text);
        qd_table *table = qd_table_read(i % 2 ? "dates.csv" : "hours.csv", system, &error);
        if (i % 2 && cases[i / 2].is_implied) {
            cr_assert(!table && strstr(error.message, "may count its time in s or"), "%s", text);
        } else {
            cr_assert(table && table->times[1] == cases[i / 2].time, "%s", text);
            cr_assert_eq(!*qd_table_note(table), i % 2);
        }
        qd_table_free(table);
        qd_system_free(system);
    }
}

Test(input, takes_t_for_a_temperature_if_there_is_a_time) {
    qd_system *system = read_model("model m input Real T; end m;");
    write_text("in.csv", "t,time\n21,0\n");
    qd_table *table = qd_table_read("in.csv", system, &error);
    cr_assert(table && strcmp(*table->names, "T") == 0 && *table->values == 21);
    qd_table_free(table);
    qd_system_free(system);
}

Test(input, refuses_a_name_that_two_variables_have_in_other_cases) {
    qd_system *system = read_model("model m input Real ab, AB; end m;");
    write_text("in.csv", "time,Ab\n0,1\n");
    cr_assert_null(qd_table_read("in.csv", system, &error));
    cr_assert(strstr(error.message, "column 2 may be ab or AB"), "%s", error.message);
    qd_system_free(system);
}

Test(input, of_cases_has_no_time_and_no_unknown_name) {
    write_text("cases.csv", "k\n1,5\n2\n");
    qd_table *table = qd_table_read_cases("cases.csv", model, &error);
    cr_assert(table && table->row_count == 2 && table->values[0] == 1.5);
    qd_table_free(table);
    write_text("cases.csv", "k,kk\n1,2\n");
    cr_assert_null(qd_table_read_cases("cases.csv", model, &error));
    cr_assert(strstr(error.message, "nothing named kk"));
}

Test(input, of_measurements_is_sorted_and_may_have_gaps) {
    write_text("in.csv", "time,x\n1970-01-03,1\n1970-01-02,\n1970-01-03,3\n1970-01-04,#N/A\n");
    qd_table *table = qd_table_read_measurements("in.csv", model, &error);
    cr_assert(table, "%s", error.message);
    cr_assert_arr_eq(table->times, ((double[]){0, 86400, 86400, 172800}), 4 * sizeof(double));
    const double *x = table->values;
    cr_assert(isnan(x[0]) && x[1] == 1 && x[2] == 3 && isnan(x[3]));
    cr_assert(qd_table_first_date(table) == 86400);
    qd_table_free(table);
    write_text("in.csv", "time,x\n0,l.5\n");
    cr_assert_null(qd_table_read_measurements("in.csv", model, &error));
    cr_assert(strstr(error.message, "row 2: 'l.5' is not a number"));
}

Test(input, reports_each_failed_allocation) {
    write_text("in.csv", "time,u\n0,1\n");
    qd_table *table = NULL;
    for (long count = 0; !table; count++) {
        plant_fault(ALLOCATION, count);
        table = qd_table_read_measurements("in.csv", model, &error);
        cr_assert(fault_struck() ? !table && error.status == QD_NO_MEMORY : table != NULL);
    }
    qd_table_free(table);
}
