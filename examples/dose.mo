model dose "A drug that is swallowed, absorbed and eliminated"
  parameter Real D(unit = "mg") = 320 "dose";
  parameter Real ka(unit = "1/h") = 1 "rate of absorption";
  parameter Real ke(unit = "1/h") = 0.1 "rate of elimination";
  parameter Real V(unit = "L") = 30 "volume of distribution";
  Real gut(unit = "mg", start = D, fixed = true) "not yet absorbed";
  Real c(unit = "mg/L", start = 0, fixed = true) "concentration in the plasma";
equation
  der(gut) = -ka * gut;
  der(c) = ka * gut / V - ke * c;
  annotation(experiment(StopTime = 24, __qdevs_TimeUnit = "h"));
end dose;
