model oscillators "Kuramoto's phase oscillators, which are coupled through two means"
  constant Integer N = 1000;
  parameter Real pace[N] = {1 + 0.5 * sin(12.9898 * i) for i in 1:N};
  Real phase[N](start = {2.5 * sin(7.1 * i) for i in 1:N});
  Real c = sum(cos(phase)) / N, s = sum(sin(phase)) / N;
  Real seen = c * c + s * s;
equation
  for i in 1:N loop
    der(phase[i]) = pace[i] + s * cos(phase[i]) - c * sin(phase[i]);
  end for;
  annotation(experiment(StopTime = 20));
end oscillators;
