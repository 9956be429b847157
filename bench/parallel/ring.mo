model ring "Groups of phase oscillators in a ring. Each hears the mean field of the one before, late"
  parameter Integer groups = 32;
  parameter Integer size = 512;
  parameter Real coupling = 2 "within a group";
  parameter Real relay = 0.5 "from the group before";
  parameter Real lag = 2;
  parameter Real frequency[groups, size] =
    {{1 + 0.5 * sin(1.7 * i + 2.3 * g) for i in 1:size} for g in 1:groups};
  Real phase[groups, size](start = {{1.5 * sin(0.9 * i * g) for i in 1:size} for g in 1:groups});
  Real x[groups], y[groups] "the mean field";
  Real pullX[groups], pullY[groups];
equation
  for g in 1:groups loop
    x[g] = sum(cos(phase[g, i]) for i in 1:size) / size;
    y[g] = sum(sin(phase[g, i]) for i in 1:size) / size;
    pullX[g] = coupling * x[g] + relay * delay(x[if g == 1 then groups else g - 1], lag);
    pullY[g] = coupling * y[g] + relay * delay(y[if g == 1 then groups else g - 1], lag);
    for i in 1:size loop
      der(phase[g, i]) = frequency[g, i] + pullY[g] * cos(phase[g, i]) - pullX[g] * sin(phase[g, i]);
    end for;
  end for;
  annotation(experiment(StopTime = 200, Interval = 1));
end ring;
