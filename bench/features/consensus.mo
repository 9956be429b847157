model consensus "Agents that follow their mean closely: a mean field that is stiff"
  constant Integer N = 1000;
  Real x[N](start = {sin(i) for i in 1:N});
  Real seen = sum(x) / N;
equation
  for i in 1:N loop
    der(x[i]) = 1e4 * (1 + 0.5 * sin(i)) * (0.9 * seen - x[i] + 0.1 * sin(time + i / N)) - x[i] ^ 3;
  end for;
  annotation(experiment(StopTime = 10));
end consensus;
