model brusselator "An autocatalytic reaction on its way to a limit cycle"
  Real x(start = 1.5), y(start = 3);
equation
  der(x) = 1 + x ^ 2 * y - 4 * x;
  der(y) = 3 * x - x ^ 2 * y;
  annotation(experiment(StopTime = 20));
end brusselator;
