model oscillator "Van der Pol's oscillator, mildly stiff"
  parameter Real mu = 10;
  Real x(start = 2, fixed = true) "position";
  Real v(start = 0, fixed = true) "velocity";
equation
  der(x) = v;
  der(v) = mu * (1 - x ^ 2) * v - x;
  annotation(experiment(StopTime = 60));
end oscillator;
