model alarm "Independent tanks that fill and drain, under one alarm on their mean level"
  constant Integer N = 1000;
  Real x[N](start = {0.5 + 0.45 * sin(7.1 * i) for i in 1:N});
  Boolean draining[N];
  Integer alarms;
  Real seen = sum(x) / N;
equation
  for i in 1:N loop
    draining[i] = x[i] > 1 or pre(draining[i]) and x[i] > 0;
    der(x[i]) = (1 + 0.1 * sin(i)) * (if draining[i] then -1 - x[i] else 2 - x[i]);
  end for;
  when seen > 0.52 then
    alarms = pre(alarms) + 1;
  end when;
  annotation(experiment(StopTime = 10));
end alarm;
