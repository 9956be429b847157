model Oven "Heats a batch of parts through, and then holds it for a time"
  parameter Real soak(unit = "min") = 5;
  input Boolean load "a batch goes in";
  input Real parts(start = 0) "in that batch";
  output Boolean done = cured > soak;
  Real air(start = 500, unit = "K");
  Real T(start = 300, unit = "K") "of the parts";
  Real cured(start = 0, unit = "min") "for how long they have been hot";
equation
  der(T) = if parts > 0 and not done then (air - T) / 4 else 0;
  der(air) = (500 - air) / 3 - 0.2 * parts * der(T);
  der(cured) = if T > 450 then 1 else 0;
  when load then
    reinit(T, 300);
    reinit(cured, 0);
  end when;
end Oven;
