model population "Cells that charge and fire, and are all slowed by their mean charge"
  constant Integer N = 1000;
  parameter Real drive[N] = {2 + 0.3 * sin(12.9898 * i) for i in 1:N};
  Real x[N](start = {0.5 + 0.45 * sin(7.1 * i) for i in 1:N});
  Real seen = sum(x) / N;
equation
  for i in 1:N loop
    der(x[i]) = drive[i] - x[i] - 0.5 * seen;
    when x[i] > 1 then
      reinit(x[i], 0);
    end when;
  end for;
  annotation(experiment(StopTime = 5));
end population;
